package site

import (
	"context"
	"errors"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/report"
)

// Follow has a Job make a run, and does for it what takes the user's own permissions:
// it watches the pod, ends the Job before its load does harm, and reads the cluster's facts.
func (s *Live) Follow(ctx context.Context, plan *bench.Plan, runJob func(context.Context) (*report.Record, error)) (record *report.Record, err error) {
	if s.Clone {
		if record, err = runJob(ctx); err == nil {
			s.addHistory(ctx, record)
		}
		return record, err
	}
	if s.session, ctx, err = s.Pod.Open(ctx, s.sessionOptions(ctx, plan)); err != nil {
		return nil, err
	}
	defer s.Close()
	running, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	if s.protects(plan) {
		s.session.WatchMemory(running)
		go s.interruptOnDanger(running, interrupt)
	}
	if record, err = runJob(running); err != nil {
		return nil, err
	}

	facts, inJob := s.session.Finish(ctx, record.StartedAt), lo.FromPtr(record.Pod)
	record.Pod, facts.Pod.Doubts, facts.Pod.Notes = facts.Pod, inJob.Doubts, lo.Union(inJob.Notes, facts.Pod.Notes)
	if danger := s.session.Danger(); s.protects(plan) && danger != "" && lo.FromPtr(record.Ended).Reason == report.EndInterrupted {
		record.Ended.Reason, record.Ended.Detail = report.EndStageFailed, "the Job was stopped to protect the live pod"
		if last := len(record.Stages) - 1; last >= 0 && record.Stages[last].Load != nil {
			record.Stages[last].Stopped = danger
		}
	}
	if lo.FromPtr(record.Ended).Reason != report.EndTargetLost {
		noteLoss(record, facts)
	}
	s.addHistory(ctx, record)
	return record, nil
}

func (s *Live) interruptOnDanger(ctx context.Context, interrupt context.CancelCauseFunc) {
	defer interrupt(errors.New("a container of the pod ended, or came near its memory limit"))
	for ctx.Err() == nil && s.session.Danger() == "" {
		time.Sleep(50 * time.Millisecond)
	}
}
