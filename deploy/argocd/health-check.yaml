# A patch that gives Argo CD a health check for DeploymentConfigs. See docs/pipelines.md.
# Do not `kubectl apply` it: that would remove the settings that were applied before.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.apps.openshift.io_DeploymentConfig: |
    local status = obj.status or {}

    local function condition(kind)
      for _, candidate in ipairs(status.conditions or {}) do
        if candidate.type == kind then
          return candidate
        end
      end
      return {}
    end

    local function health(verdict, message)
      return { status = verdict, message = message or "" }
    end

    -- Until the generations agree, the status describes an earlier spec.
    if status.observedGeneration == nil or status.observedGeneration ~= obj.metadata.generation then
      return health("Progressing", "Waiting for rolloutd to observe the latest change")
    end

    -- An image that has only just gone missing may be on its way, as in a first sync.
    if status.state == "Blocked" and condition("Reconciling").status == "True" then
      return health("Progressing", status.message)
    end

    local verdicts = {
      Healthy = "Healthy",
      Progressing = "Progressing",
      Paused = "Suspended",
      Blocked = "Degraded",
      Failed = "Degraded",
      Cancelled = "Degraded",
      Degraded = "Degraded",
    }
    return health(verdicts[status.state] or "Progressing", status.message)
