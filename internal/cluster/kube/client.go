// Package kube is a small client for the Kubernetes API: JSON objects, logs,
// exec and port-forward, with kubectl's configuration. It leaves out
// client-go's clientset, which would link every API group.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // the auth providers that kubectl has
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

// requestTimeout bounds every call but those that stream. It leaves time for
// an auth plugin that asks the user something.
const requestTimeout = time.Minute

// Options are kubectl's flags of the same names.
type Options struct {
	Kubeconfig string
	Context    string
	Namespace  string
}

// Client talks to one namespace of one cluster.
type Client struct {
	Namespace string

	config *rest.Config
	rest   *rest.RESTClient
}

// silenceLogs is because client-go logs to standard error what it also returns.
var silenceLogs = sync.OnceFunc(func() { klog.SetLogger(klog.Logger{}) })

// Connect finds the cluster and the namespace as kubectl does, inside a pod
// too. It sends nothing.
func Connect(options Options) (*Client, error) {
	silenceLogs()
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = options.Kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: options.Context}
	overrides.Context.Namespace = options.Namespace
	loader := clientcmd.NewInteractiveDeferredLoadingClientConfig(rules, overrides, os.Stdin)

	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG or pass --kubeconfig, or name a manifest with -f")
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, fmt.Errorf("%q is not the name of a namespace", namespace)
	}

	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = "probebench"
	config.WarningHandler = rest.NoWarnings{}
	// The callers poll at a fixed, low rate, and a wait here would delay their safety checks.
	config.QPS = -1
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	return &Client{Namespace: namespace, config: config, rest: client}, nil
}

// Selector narrows a list. Both fields are in kubectl's syntax.
type Selector struct{ Labels, Fields string }

// Get reads one object.
func Get[T any](ctx context.Context, c *Client, resource Resource, name string) (*T, error) {
	return decode[T](c.do(ctx, c.rest.Get().AbsPath(resource.path(c.Namespace), name), "get", resource))
}

// List reads the objects that match.
func List[T any](ctx context.Context, c *Client, resource Resource, selector Selector) ([]T, error) {
	request := c.rest.Get().AbsPath(resource.path(c.Namespace))
	if selector.Labels != "" {
		request.Param("labelSelector", selector.Labels)
	}
	if selector.Fields != "" {
		request.Param("fieldSelector", selector.Fields)
	}
	list, err := decode[struct{ Items []T }](c.do(ctx, request, "list", resource))
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// Create makes an object, and returns the metadata that the server gave it.
func (c *Client) Create(ctx context.Context, resource Resource, object metav1.Object) (metav1.ObjectMeta, error) {
	body, err := json.Marshal(object)
	if err != nil {
		return metav1.ObjectMeta{}, err
	}
	request := c.rest.Post().AbsPath(resource.path(c.Namespace)).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
	created, err := decode[metav1.PartialObjectMetadata](c.do(ctx, request, "create", resource))
	if err != nil {
		return metav1.ObjectMeta{}, err
	}
	return created.ObjectMeta, nil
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

func (c *Client) do(ctx context.Context, request *rest.Request, verb string, resource Resource) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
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
