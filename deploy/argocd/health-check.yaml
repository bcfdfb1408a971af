# A patch that gives Argo CD a health check for DeploymentConfigs. See docs/gitops.md.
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
    if verdicts[status.state] ~= nil then
      return health(verdicts[status.state], status.message)
    end

    -- An older daemon writes no state, so its conditions decide.
    local progressing = condition("Progressing")
    local reason = progressing.reason
    if progressing.status == "False" then
      return health("Degraded", progressing.message)
    end
    if reason == "DeploymentConfigPaused" or reason == "AwaitingManualRollout" then
      return health("Suspended", progressing.message)
    end
    if reason ~= "NewReplicationControllerAvailable" then
      return health("Progressing", progressing.message)
    end
    local available = condition("Available")
    local wants_pods = (obj.spec.replicas or 0) > 0 and not obj.spec.test
    if wants_pods and available.status ~= "True" then
      return health("Progressing", available.message)
    end
    return health("Healthy", progressing.message)
