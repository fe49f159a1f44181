// Package kube is a small client for the Kubernetes API: JSON objects, logs,
// exec and port-forward, with kubectl's configuration. It leaves out
// client-go's clientset, which would link every API group.
package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// Client talks to one namespace of one cluster, or lists across all of them if it has none.
type Client struct {
	Namespace string

	config  *rest.Config
	rest    *rest.RESTClient
	timeout time.Duration
}

// In is the same client in another namespace.
func (c *Client) In(namespace string) *Client {
	return &Client{Namespace: namespace, config: c.config, rest: c.rest, timeout: c.timeout}
}

// Selector narrows a list. Both fields are in kubectl's syntax.
type Selector struct{ Labels, Fields string }

// Get reads one object.
func Get[T any](ctx context.Context, c *Client, resource Resource, name string) (*T, error) {
	return decode[T](c.do(ctx, c.rest.Get().AbsPath(resource.path(c.Namespace), name), "get", resource))
}

// pageSize is kubectl's.
const pageSize = 500

// List reads the objects that match.
func List[T any](ctx context.Context, c *Client, resource Resource, selector Selector) (all []T, err error) {
	if err := Each(ctx, c, resource, selector, func(object *T) { all = append(all, *object) }); err != nil {
		return nil, err
	}
	return all, nil
}

// Each visits the objects that match, and holds only a page of them at a time.
func Each[T any](ctx context.Context, c *Client, resource Resource, selector Selector, visit func(*T)) error {
	for next := ""; ; {
		request := c.rest.Get().AbsPath(resource.path(c.Namespace)).Param("limit", strconv.Itoa(pageSize))
		for name, value := range map[string]string{"labelSelector": selector.Labels, "fieldSelector": selector.Fields, "continue": next} {
			if value != "" {
				request.Param(name, value)
			}
		}
		page, err := decode[struct {
			Metadata metav1.ListMeta
			Items    []*T
		}](c.do(ctx, request, "list", resource))
		if err != nil {
			return err
		}
		for _, object := range page.Items {
			if object != nil {
				visit(object)
			}
		}
		if next = page.Metadata.Continue; next == "" {
			return nil
		}
	}
}

// Create makes an object, and returns the metadata that the server gave it.
func (c *Client) Create(ctx context.Context, resource Resource, object metav1.Object) (metav1.ObjectMeta, error) {
	created, err := decode[metav1.PartialObjectMetadata](c.post(ctx, c.rest.Post(), resource, object))
	if err != nil {
		return metav1.ObjectMeta{}, err
	}
	return created.ObjectMeta, nil
}

func (c *Client) post(ctx context.Context, request *rest.Request, resource Resource, object metav1.Object) ([]byte, error) {
	body, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	return c.do(ctx, request.AbsPath(resource.path(c.Namespace)).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body), "create", resource)
}

// Patch applies a JSON merge patch.
func (c *Client) Patch(ctx context.Context, resource Resource, name, patch string) error {
	request := c.rest.Patch(types.MergePatchType).AbsPath(resource.path(c.Namespace), name).Body([]byte(patch))
	_, err := c.do(ctx, request, "patch", resource)
	return err
}

// Delete removes an object. A Job stays until its pods are gone.
func (c *Client) Delete(ctx context.Context, resource Resource, name string) error {
	request := c.rest.Delete().AbsPath(resource.path(c.Namespace), name)
	if resource == Jobs {
		request.Param("propagationPolicy", string(metav1.DeletePropagationForeground))
	}
	_, err := c.do(ctx, request, "delete", resource)
	return err
}

// FollowLog streams the log of a pod's container from its start until it ends.
func (c *Client) FollowLog(ctx context.Context, pod, container string) (io.ReadCloser, error) {
	log, err := c.rest.Get().AbsPath(Pods.path(c.Namespace), pod, "log").
		Param("container", container).Param("follow", "true").Stream(ctx)
	return log, c.explain(err, "get", "pods/log")
}

// LastLines reads the end of the log of a pod's container.
func (c *Client) LastLines(ctx context.Context, pod, container string, lines int) ([]byte, error) {
	request := c.rest.Get().AbsPath(Pods.path(c.Namespace), pod, "log").Param("container", container).Param("tailLines", strconv.Itoa(lines)).Param("limitBytes", "16384")
	return c.do(ctx, request, "get", PodLogs)
}

// ProbeMetrics reads a kubelet's probe counters, in Prometheus' text format, through the API server.
func (c *Client) ProbeMetrics(ctx context.Context, node string) ([]byte, error) {
	request := c.rest.Get().AbsPath(Nodes.path(""), node, "proxy/metrics/probes").SetHeader("Accept", "text/plain, */*")
	return c.In("").do(ctx, request, "get", Resource{Name: "nodes/proxy"})
}

func (c *Client) do(ctx context.Context, request *rest.Request, verb string, resource Resource) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, c.explain(err, verb, resource.String())
	}
	return result.Raw()
}

func decode[T any](body []byte, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	object := new(T)
	if err := json.Unmarshal(body, object); err != nil {
		return nil, fmt.Errorf("read the API server's answer: %w", err)
	}
	return object, nil
}
