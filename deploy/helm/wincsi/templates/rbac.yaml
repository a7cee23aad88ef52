{{- if .Values.rbac.create }}
{{- include "wincsi.grant" (dict "root" . "purpose" "node" "rules" (include "wincsi.nodeRules" .)) }}

{{- if and .Values.drivers.iscsi.enabled .Values.settings.iscsiClaims }}
  {{- $rules := `- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, delete]}` }}
  {{- include "wincsi.grant" (dict "root" . "purpose" "lun-claims" "rules" $rules "namespace" (include "wincsi.leaseNamespace" .)) }}
{{- end }}

{{- if include "wincsi.readsSecrets" . }}
  {{- range .Values.rbac.secretNamespaces | default (list "") }}
    {{- include "wincsi.grant" (dict "root" $ "purpose" "secrets" "rules" (include "wincsi.secretRules" $) "namespace" .) }}
  {{- end }}
{{- end }}

{{- if and .Values.drivers.azureFile.enabled .Values.rbac.secretNamespaces }}
  {{- $secret := splitList "/" .Values.settings.cloudConfigSecret }}
  {{- $rules := printf `- {apiGroups: [""], resources: [secrets], resourceNames: [%q], verbs: [get]}` (last $secret) }}
  {{- include "wincsi.grant" (dict "root" . "purpose" "cloud-config" "rules" $rules "namespace" (first $secret)) }}
{{- end }}
{{- end }}
