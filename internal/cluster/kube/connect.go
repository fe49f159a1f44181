package kube

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/validation"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // the auth providers that kubectl has
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

// defaultTimeout bounds every call but those that stream. It leaves time for an auth plugin that asks the user something.
const defaultTimeout = time.Minute

// Connection is what kubectl's connection flags say.
type Connection struct {
	Kubeconfig string
	Overrides  clientcmd.ConfigOverrides
}

// AddFlags defines those flags, all but --namespace.
func (c *Connection) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Kubeconfig, clientcmd.RecommendedConfigPathFlag, "", "kubeconfig `FILE` (default $KUBECONFIG, or ~/.kube/config)")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ContextOverrideFlags.Namespace.LongName, names.ClusterOverrideFlags.APIServer.ShortName = "", "s"
	names.Timeout.Description = "How long to wait for one answer of the API server, such as 10s; 0 means 1m"
	clientcmd.BindOverrideFlags(&c.Overrides, flags, names)
}

// Context is the kubeconfig's context, if the flags name one.
func (c Connection) Context() string { return c.Overrides.CurrentContext }

// silenceLogs is because client-go logs to standard error what it also returns.
var silenceLogs = sync.OnceFunc(func() { klog.SetLogger(klog.Logger{}) })

// Connect finds the cluster, and the namespace unless one is given, as kubectl does, inside a pod too. It sends nothing.
func (c Connection) Connect(namespace string) (*Client, error) {
	silenceLogs()
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, c.Overrides.Context.Namespace = c.Kubeconfig, namespace
	loader := clientcmd.NewInteractiveDeferredLoadingClientConfig(rules, &c.Overrides, os.Stdin)

	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG or pass --kubeconfig, or name a manifest with -f")
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	if namespace, _, err = loader.Namespace(); err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, fmt.Errorf("%q is not the name of a namespace", namespace)
	}
	return newClient(config, namespace)
}

// Offline is a client that sends nothing and fails every call, for a Job that has no permissions.
func Offline(namespace string) (*Client, error) {
	return newClient(&rest.Config{Host: "http://offline.invalid", WrapTransport: func(http.RoundTripper) http.RoundTripper { return offline{} }}, namespace)
}

type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("this Job has no access to the API server")
}

func newClient(config *rest.Config, namespace string) (*Client, error) {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = "probebench"
	config.WarningHandler = rest.NoWarnings{}
	// The callers poll at a fixed, low rate, and a wait here would delay their safety checks.
	config.QPS = -1
	// The config's own timeout would end tunnels and logs too.
	timeout := cmp.Or(config.Timeout, defaultTimeout)
	config.Timeout = 0
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	return &Client{Namespace: namespace, config: config, rest: client, timeout: timeout}, nil
}
