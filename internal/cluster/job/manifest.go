// Package job builds, starts and removes the Jobs that probebench runs in a
// cluster. Everything that it creates belongs to a Job with a deadline and a
// time to live, so it expires even if probebench is killed.
package job

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"path"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
)

const (
	// FilesDir is where a Job's pods find the files of its Secret.
	FilesDir = "/run/probebench"
	// KeyFile holds the key of the load pods' control channel.
	KeyFile = "fleet.pem"
	// LoadPodCommand is the hidden command that a load pod runs.
	LoadPodCommand = "load-pod"

	// ShortLife is the time to live of a Job that probebench removes itself.
	ShortLife = 15 * time.Second
	// LongLife leaves time to read the log of a Job that was applied by hand.
	LongLife = time.Hour

	containerName = "probebench"
)

// Spec describes a run in a cluster.
type Spec struct {
	Name, Namespace, Image string
	// PullSecrets are those of the measured pod, whose registry most likely has the image too.
	PullSecrets []corev1.LocalObjectReference
	// Tolerations are the measured pod's too, since all of a cluster's nodes may have a taint.
	Tolerations []corev1.Toleration
	Resources   corev1.ResourceRequirements
	// ServiceAccount is one that exists already. The Job then gets no RBAC of its own.
	ServiceAccount string
	Overrides      Overrides
	// Leased has the Job end soon after the process that follows it.
	Leased bool
	// Deadline ends the pods, and Life after that the Job is removed.
	Deadline, Life time.Duration
	// Args and Rules are the prober's.
	Args  []string
	Rules []rbacv1.PolicyRule
	// Command is the command line that the prober stands for, for whoever reads the Job.
	Command string
	// Files go into a Secret. With LoadPods they include [KeyFile].
	Files    map[string][]byte
	LoadPods int
}

// Name makes a name for the objects of a run on a workload. It leaves room for
// the suffixes of the load Job and its pods.
func Name(workload string) string {
	clean := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(workload))
	return strings.TrimRight("probebench-"+clean[:min(len(clean), 28)], "-")
}

// UniqueName is [Name] for a run that must not collide with another.
func UniqueName(workload string) string {
	return Name(workload) + "-" + strings.ToLower(rand.Text()[:5])
}

// LoadName is the name of the load pods' Job.
func (s Spec) LoadName() string { return s.Name + "-load" }

// Prober is the Job that makes a whole run, with all that it needs.
func Prober(s Spec) (Bundle, error) { return s.overridden(s.prober()) }

func (s Spec) prober() Bundle {
	pod := s.pod(s.Args, nil)
	// Time to drain the load, remove a clone and write the record.
	pod.TerminationGracePeriodSeconds = new(int64(60))
	if len(s.Rules) > 0 {
		pod.ServiceAccountName, pod.AutomountServiceAccountToken = cmp.Or(s.ServiceAccount, s.Name), new(true)
	}
	job := s.Job(s.Name, "prober", pod)
	job.Annotations = map[string]string{"probebench/run": s.Command}
	bundle := append(Bundle{{kube.Jobs, job}}, s.secret()...)
	if s.LoadPods > 0 {
		bundle = append(bundle, s.loadJob())
	}
	if len(s.Rules) == 0 || s.ServiceAccount != "" {
		return bundle
	}
	// The account comes last: no pod is admitted without it, so none starts before its rights.
	rbac := metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String()}
	role, binding := rbac, rbac
	role.Kind, binding.Kind = "Role", "RoleBinding"
	return append(bundle,
		Object{kube.Roles, &rbacv1.Role{TypeMeta: role, ObjectMeta: s.meta(s.Name), Rules: s.Rules}},
		Object{kube.RoleBindings, &rbacv1.RoleBinding{
			TypeMeta: binding, ObjectMeta: s.meta(s.Name),
			RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: role.Kind, Name: s.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: s.Name, Namespace: s.Namespace}},
		}},
		Object{kube.ServiceAccounts, &corev1.ServiceAccount{TypeMeta: coreType("ServiceAccount"), ObjectMeta: s.meta(s.Name)}},
	)
}

// LoadPods is the load pods alone, for a prober outside the cluster.
func LoadPods(s Spec) (Bundle, error) {
	return s.overridden(append(Bundle{s.loadJob()}, s.secret()...))
}

func (s Spec) overridden(bundle Bundle) (_ Bundle, err error) {
	for i, object := range bundle {
		if job, isJob := object.Object.(*batchv1.Job); isJob {
			// Istio's ambient mode would put a proxy between these pods and the app.
			job.Spec.Template.Labels["istio.io/dataplane-mode"] = "none"
			if bundle[i].Object, err = s.Overrides.apply(job); err != nil {
				return nil, fmt.Errorf("--job-overrides: %w", err)
			}
		}
	}
	return bundle, nil
}

func (s Spec) loadJob() Object {
	pod := s.pod([]string{LoadPodCommand, path.Join(FilesDir, KeyFile)}, []corev1.KeyToPath{{Key: KeyFile, Path: KeyFile}})
	pod.TerminationGracePeriodSeconds = new(int64(5))
	pod.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway,
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{nameLabel: s.LoadName()}},
	}}
	job := s.Job(s.LoadName(), "load", pod)
	job.Spec.CompletionMode = new(batchv1.IndexedCompletion)
	job.Spec.Completions, job.Spec.Parallelism = new(int32(s.LoadPods)), new(int32(s.LoadPods))
	return Object{kube.Jobs, job}
}

// nameLabel is put on a Job's pods by every version of Kubernetes.
const nameLabel = "job-name"

const roleLabel = "probebench/role"

// Owns says that a pod is probebench's own: a prober, a load pod or a clone.
func Owns(pod *corev1.Pod) bool { return pod.Labels[roleLabel] != "" }

// Job runs a pod once, without a mesh's sidecar.
func (s Spec) Job(name, role string, pod corev1.PodSpec) *batchv1.Job {
	labels := s.meta(name).Labels
	labels[roleLabel], labels["sidecar.istio.io/inject"] = role, "false"
	annotations := map[string]string{
		"sidecar.istio.io/inject": "false", "linkerd.io/inject": "disabled",
		"consul.hashicorp.com/connect-inject": "false", "kuma.io/sidecar-injection": "disabled",
	}
	pod.RestartPolicy = corev1.RestartPolicyNever
	return &batchv1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job"},
		ObjectMeta: s.meta(name),
		Spec: batchv1.JobSpec{
			BackoffLimit:            new(int32(0)),
			ActiveDeadlineSeconds:   new(int64(s.Deadline.Seconds())),
			TTLSecondsAfterFinished: new(int32(s.Life.Seconds())),
			Template:                corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: annotations}, Spec: pod},
		},
	}
}

// pod runs probebench within the restricted Pod Security level. It sets no
// user, since OpenShift assigns one, and the image has its own.
func (s Spec) pod(args []string, onlyFiles []corev1.KeyToPath) corev1.PodSpec {
	container := corev1.Container{
		Name: containerName, Image: s.Image, ImagePullPolicy: corev1.PullIfNotPresent,
		Resources: s.Resources,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
	for _, arg := range args {
		// The kubelet would expand $(NAME).
		container.Args = append(container.Args, strings.ReplaceAll(arg, "$", "$$"))
	}
	pod := corev1.PodSpec{
		AutomountServiceAccountToken: new(false),
		ServiceAccountName:           s.ServiceAccount,
		ImagePullSecrets:             s.PullSecrets,
		Tolerations:                  s.Tolerations,
		NodeSelector:                 map[string]string{corev1.LabelOSStable: "linux"},
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	if len(s.Files) > 0 {
		container.VolumeMounts = []corev1.VolumeMount{{Name: "files", MountPath: FilesDir, ReadOnly: true}}
		pod.Volumes = []corev1.Volume{{Name: "files", VolumeSource: corev1.VolumeSource{
			Secret: &corev1.SecretVolumeSource{SecretName: s.Name, Items: onlyFiles},
		}}}
	}
	pod.Containers = []corev1.Container{container}
	return pod
}

func (s Spec) secret() Bundle {
	if len(s.Files) == 0 {
		return nil
	}
	return Bundle{{kube.Secrets, &corev1.Secret{TypeMeta: coreType("Secret"), ObjectMeta: s.meta(s.Name), Data: s.Files}}}
}

func (s Spec) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: s.Namespace, Labels: map[string]string{"app.kubernetes.io/managed-by": "probebench"}}
}

func coreType(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: corev1.SchemeGroupVersion.String(), Kind: kind}
}
