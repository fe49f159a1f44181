package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
)

const (
	pollEvery = 200 * time.Millisecond
	// RemoveTimeout is how long pods get to go away.
	RemoveTimeout = 90 * time.Second
)

// Created is a bundle that is in the cluster.
type Created struct {
	// Job is the metadata of the Job that owns the rest.
	Job metav1.ObjectMeta

	client   *kube.Client
	objects  Bundle
	asked    time.Time
	endLease context.CancelFunc
}

// Create makes every object of a bundle, or none.
func Create(ctx context.Context, client *kube.Client, bundle Bundle) (*Created, error) {
	c := &Created{client: client, asked: time.Now(), endLease: func() {}}
	for i, object := range bundle {
		if i > 0 {
			object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: c.Job.Name, UID: c.Job.UID}})
		}
		// A request that is cancelled may still create its object, unknown to Remove.
		meta, err := client.Create(context.WithoutCancel(ctx), object.Resource, object.Object)
		if err == nil || kube.IsUnanswered(err) {
			c.objects = append(c.objects, object)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, errors.Join(err, c.Remove(ctx))
		}
		if i == 0 {
			c.Job = meta
		}
	}
	return c, nil
}

// Remove deletes everything, also after ctx has ended, and waits until the pods are gone.
func (c *Created) Remove(ctx context.Context) error {
	c.endLease()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), RemoveTimeout)
	defer cancel()
	// In this order a prober keeps its rights for as long as it runs.
	for _, object := range c.objects {
		if err := c.remove(ctx, object); err != nil {
			return fmt.Errorf("%s/%s was not removed, and will expire by itself: %w", object.Resource, object.GetName(), err)
		}
	}
	return nil
}

func (c *Created) remove(ctx context.Context, object Object) error {
	err := c.client.Delete(ctx, object.Resource, object.GetName())
	for err == nil && object.Resource == kube.Jobs {
		if err = pause(ctx); err == nil {
			_, err = kube.Get[metav1.PartialObjectMetadata](ctx, c.client, kube.Jobs, object.GetName())
		}
	}
	if kube.IsNotFound(err) {
		return nil
	}
	return err
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(pollEvery):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
