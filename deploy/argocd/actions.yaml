# A patch that gives Argo CD the actions Promote and Cancel on a RolloutRun. See docs/pipelines.md.
# Do not `kubectl apply` it: that would remove the settings that were applied before.
#
# An action cannot find out which account runs it, and the API server checks the name that it signs with.
# If Argo CD reaches the cluster by another account, put that name in both actions.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.actions.rolloutd.dev_RolloutRun: |
    discovery.lua: |
      local status = obj.status or {}
      local has_ended = status.phase == "Complete" or status.phase == "Failed"
      return {
        promote = { displayName = "Promote", disabled = status.awaits == nil },
        cancel = { displayName = "Cancel", disabled = has_ended },
      }
    definitions:
      - name: promote
        action.lua: |
          local account = "system:serviceaccount:argocd:argocd-server"
          local awaited = obj.status.awaits
          if awaited == nil then
            error("the rollout does not wait for approval")
          end
          obj.spec = obj.spec or {}
          -- Argo CD cannot encode a table that appears twice, so this is a copy.
          local passes = { step = awaited.passes.step }
          obj.spec.promote = { retries = awaited.retries, passes = passes, by = account, reason = "in Argo CD" }
          return obj
      - name: cancel
        action.lua: |
          local account = "system:serviceaccount:argocd:argocd-server"
          obj.spec = obj.spec or {}
          obj.spec.cancel = true
          obj.spec.notes = obj.spec.notes or {}
          obj.spec.notes[#obj.spec.notes + 1] = { asked = "Cancel", by = account, reason = "in Argo CD" }
          return obj
