package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// PermissionError is a request that RBAC refused.
type PermissionError struct {
	Verb, Resource, Namespace string
}

func (e *PermissionError) Error() string {
	if e.Namespace == "" {
		return fmt.Sprintf("missing permission: %s %s in the whole cluster", e.Verb, e.Resource)
	}
	return fmt.Sprintf("missing permission: %s %s in namespace %s", e.Verb, e.Resource, e.Namespace)
}

// IsDenied says whether err is a [PermissionError].
func IsDenied(err error) bool {
	_, denied := errors.AsType[*PermissionError](err)
	return denied
}

// IsRefused says whether validation, admission or a quota turned an object away.
func IsRefused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// IsNotFound says whether the API server has no such object.
func IsNotFound(err error) bool { return apierrors.IsNotFound(err) }

// IsUnanswered says whether a request may have taken effect in spite of its error.
func IsUnanswered(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}

// explain words an error of the API for a user.
func (c *Client) explain(err error, verb, resource string) error {
	urlError, unreachable := errors.AsType[*url.Error](err)
	switch {
	case err == nil, errors.Is(err, context.Canceled):
		return err
	// Quotas and admission answer 403 too, and their own words are the best.
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot "+verb+" resource "):
		return &PermissionError{Verb: verb, Resource: resource, Namespace: c.Namespace}
	case apierrors.IsNotFound(err) && strings.Contains(err.Error(), "could not find the requested resource"):
		return fmt.Errorf("the cluster has no %s: %w", resource, err)
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%w in namespace %s", err, c.Namespace)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the cluster at %s does not accept the kubeconfig's credentials: %w", c.config.Host, err)
	case unreachable:
		// The URL of an exec holds its command, which can hold environment values.
		return fmt.Errorf("cannot reach the cluster at %s: %w", c.config.Host, urlError.Err)
	default:
		return fmt.Errorf("%s %s: %w", verb, resource, err)
	}
}
