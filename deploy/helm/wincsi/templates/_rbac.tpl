{{/* A role and its binding. Takes root, purpose, rules, and a namespace unless it is for the whole cluster. */}}
{{- define "wincsi.grant" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $name := printf "%s-%s" (include "wincsi.fullname" .root) .purpose }}
{{- $metadata := dict "name" $name "labels" (include "wincsi.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "wincsi.serviceAccountName" .root | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{- define "wincsi.readsSecrets" -}}
{{ if or .Values.drivers.azureFile.enabled .Values.rbac.readSecrets .Values.rbac.secretNamespaces }}true{{ end }}
{{- end }}

{{- define "wincsi.nodeRules" }}
{{- $drivers := .Values.drivers }}
{{- $settings := .Values.settings }}
- {apiGroups: [""], resources: [events], verbs: [create]}
- {apiGroups: [storage.k8s.io], resources: [csinodes], verbs: [get]}
{{- if $drivers.smb.enabled }}
- {apiGroups: [""], resources: [services], verbs: [get]}
{{- end }}
{{- if or $drivers.smb.enabled $drivers.azureFile.enabled $drivers.iscsi.enabled }}
- {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list]}
{{- end }}
{{- if and $drivers.azureDisk.enabled $settings.removeNotReadyTaint }}
- {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
{{- else if or $drivers.azureDisk.enabled (and $drivers.iscsi.enabled $settings.iscsiClaims) }}
- {apiGroups: [""], resources: [nodes], verbs: [get]}
{{- end }}
{{- if and $drivers.azureDisk.enabled $drivers.azureDisk.waitForDetach }}
- {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list]}
{{- end }}
{{- end }}

{{/* A pod is read only to find the Secret of its inline share. */}}
{{- define "wincsi.secretRules" }}
- {apiGroups: [""], resources: [secrets], verbs: [get]}
{{- with .Values.drivers }}
{{- if or (and .smb.enabled .smb.inline) (and .azureFile.enabled .azureFile.inline) }}
- {apiGroups: [""], resources: [pods], verbs: [get]}
{{- end }}
{{- end }}
{{- end }}
