apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
# Nothing outside the sandbox can reach it.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# These leave the machine as it is.
protectKernelDefaults: true
oomScoreAdj: 0
makeIPTablesUtilChains: false
volumePluginDir: /var/lib/kubelet/volume-plugins
hairpinMode: none
resolvConf: ""
failSwapOn: false
# The images cannot be pulled again, however full the disk is.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
