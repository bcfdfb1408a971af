apiVersion: v2
name: rolloutd
description: Releases Kubernetes applications in steps, and rolls a bad release back by itself
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">= 1.30.0-0"
keywords: [rollout, canary, rollback, openshift, deploymentconfig]
