# The text of a rules file (--set-file rules=rules.yaml), or a list of rules, such as [{use: finished-jobs}].
# The chart grants what these rules need and nothing else.
rules: ""

# Sets the parameters of a rules file. With a list of rules, these are its parameters.
params: {}

# Instead of `rules`: a ConfigMap in the release's namespace. The chart cannot
# see into it, so put the rules that `tend rbac` prints in rbac.rules.
existingConfigMap: ""

# Also read the ConfigMaps of the release's namespace that have these labels, written as
# "key=value" or as a map. Put what their rules need in rbac.rules too.
rulesSelector: ""

# Let teams write RuleSets, which act as the ServiceAccount tend-ruleset of their namespace.
# It installs the CRD, which an uninstall keeps. Turn it on in one release of a cluster only.
ruleSets:
  enabled: false

# The instance is named RELEASE-nameOverride, or fullnameOverride. Choose before you install.
nameOverride: ""
fullnameOverride: ""

rbac:
  # Granted besides what `rules` needs, wherever tend works.
  rules: []
  # Granted in the release's namespace only, as `job` steps need.
  stateRules: []

# Log what would change, and write nothing.
dryRun: false

# Work only in these namespaces, with Roles and no ClusterRole. Empty is the whole cluster.
namespaces: []

# Hosts that `http` steps may call: HOST or HOST:PORT, with globs.
allowHosts: []

# Secrets in the release's namespace. Each of their keys can be read with ${secret('KEY')}.
secrets: []

# No image is published: build one with `make image` and push it.
image:
  repository: tend
  # The chart's appVersion when empty. A digest takes precedence.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads; the others keep their caches warm.
replicas: 1
workers: 16
logFormat: json
# More flags of `tend run`, such as --qps=100.
extraArgs: []

# The request holds about 65,000 watched objects and the limit 400,000, or a quarter as many
# under keep or uses. docs/performance.md has the figures.
# GOMEMLIMIT is nine tenths of the limit, unless `env` sets it.
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi

hooks:
  # Without hooks, run `tend release` yourself before you drop a finalizer rule or uninstall.
  enabled: true
  # How long an upgrade or an uninstall may spend on taking finalizers off.
  # Its Pod gets 90s more to start. Keep the sum under helm's --timeout, 5m unless set.
  timeout: 3m
  # How long a node may take to pull and start the image, before an upgrade or an uninstall fails.
  pullSeconds: 35
  # These override podLabels and podAnnotations. Istio's and Linkerd's sidecars are off unless set here.
  podLabels: {}
  podAnnotations: {}

# For the controller's Pods and the hooks'. The defaults meet the restricted Pod Security profile.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
env: []
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

# Needs two replicas or more.
podDisruptionBudget:
  enabled: false

# These two need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}
  # TendManyDeletes fires when one rule deletes or evicts more than this.
  deletesPerHour: 500
  # TendPausedLong fires after this long.
  pausedFor: 4h

# A ConfigMap for Grafana's dashboard sidecar. With no labels, it gets grafana_dashboard: "1".
dashboard:
  enabled: false
  labels: {}
  annotations: {}

networkPolicy:
  enabled: false
  # Peers that may read the metrics. Empty admits any.
  metricsFrom: []
  # DNS, which OpenShift serves on 5353, and the API server's usual ports. Add what `http` steps call.
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        - {port: 5353, protocol: UDP}
        - {port: 5353, protocol: TCP}
        - {port: 443, protocol: TCP}
        - {port: 6443, protocol: TCP}
