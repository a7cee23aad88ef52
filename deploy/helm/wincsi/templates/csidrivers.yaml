{{- range $key, $driver := .Values.drivers }}
{{- if and $driver.enabled $driver.createCSIDriver }}
{{- $found := lookup "storage.k8s.io/v1" "CSIDriver" "" $driver.name }}
{{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" "" $found }}
{{- $namespace := dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" $found }}
{{- if or (not $found) (and (eq $release $.Release.Name) (eq $namespace $.Release.Namespace)) }}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: {{ $driver.name | quote }}
  labels: {{- include "wincsi.labels" $ | nindent 4 }}
  annotations:
    # The object is the whole cluster's. By the time of an uninstall, another chart may rely on it or own it.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  attachRequired: {{ eq $key "azureDisk" }}
  podInfoOnMount: {{ ne $key "azureDisk" }}
  volumeLifecycleModes:
    {{- if ne $key "vhdx" }}
    - Persistent
    {{- end }}
    {{- if or (eq $key "vhdx") $driver.inline }}
    - Ephemeral
    {{- end }}
  {{- /* Windows ignores fsGroup, but upstream's Linux nodes read this object too. */}}
  fsGroupPolicy: {{ get (dict "azureDisk" "File" "vhdx" "None") $key | default "ReadWriteOnceWithFSType" }}
  requiresRepublish: {{ eq $key "azureFile" }}
  {{- if eq $key "azureFile" }}
  tokenRequests:
    - audience: api://AzureADTokenExchange
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
