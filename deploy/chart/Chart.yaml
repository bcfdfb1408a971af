apiVersion: v2
name: rolloutd
description: Runs OpenShift DeploymentConfigs, unchanged, on any Kubernetes
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">= 1.30.0-0"
keywords: [openshift, deploymentconfig, rollout, canary]
