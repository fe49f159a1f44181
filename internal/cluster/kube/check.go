package kube

import (
	"context"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var accessReviews = Resource{"authorization.k8s.io", "v1", "selfsubjectaccessreviews"}

// Permits asks the API server whether the user may do something, to one object if it is named. It returns a [PermissionError] if not.
func (c *Client) Permits(ctx context.Context, verb string, resource Resource, name string) error {
	main, sub, _ := strings.Cut(resource.Name, "/")
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
		Namespace: c.Namespace, Verb: verb, Group: resource.Group, Resource: main, Subresource: sub, Name: name,
	}}}
	answer, err := decode[authorizationv1.SelfSubjectAccessReview](c.In("").post(ctx, c.rest.Post(), accessReviews, review))
	if err == nil && !answer.Status.Allowed {
		return &PermissionError{Verb: verb, Resource: resource.String(), Namespace: c.Namespace}
	}
	return err
}

// Admits has the API server validate and admit an object, and store nothing.
func (c *Client) Admits(ctx context.Context, resource Resource, object metav1.Object) error {
	_, err := c.post(ctx, c.rest.Post().Param("dryRun", metav1.DryRunAll), resource, object)
	return err
}
