# Generated from decisions/src/api by `make crd`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: clusterrolloutpolicies.rolloutd.dev
spec:
  group: rolloutd.dev
  names:
    kind: ClusterRolloutPolicy
    plural: clusterrolloutpolicies
    shortNames:
    - crop
    singular: clusterrolloutpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.enforce
      name: Enforce
      type: boolean
    - jsonPath: .spec.steps[*].setWeight
      name: First weight
      type: integer
    - jsonPath: .spec.freeze[*].schedule
      name: Freeze
      type: string
    - jsonPath: .spec.freeze[*].until
      name: Frozen until
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: >-
          The policy for every workload in a namespace. The namespace names it in the
          label rolloutd.dev/policy.
        properties:
          spec:
            default: {}
            description: How the workloads that name this policy release a new revision.
            properties:
              enforce:
                description: >-
                  Whether its steps replace those of a workload's own policy, and apply to a
                  workload whose annotation is empty. Its approvals then hold a first rollout too.
                type: boolean
              freeze:
                description: >-
                  The times in which no release begins. An undo, a rollout that is under way and
                  scaling go on.
                items:
                  description: >-
                    A time in which no release begins. It recurs by a schedule, or lasts until a
                    given time.
                  properties:
                    duration:
                      description: How long it lasts each time, such as 64h.
                      maxLength: 20
                      maximum: 2147483647
                      minimum: 0
                      pattern: ^([0-9]{1,4}[dhms]){1,4}$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: a freeze has to end later than it begins
                        rule: "type(self) == int ? self > 0 : !(self in ['0s', '0m', '0h', '0d'])"
                    from:
                      description: >-
                        When a freeze with no schedule begins, such as "2027-11-25T00:00:00Z". Defaults
                        to at once.
                      format: date-time
                      maxLength: 64
                      type: string
                    reason:
                      description: It is shown to whoever waits for a release.
                      maxLength: 200
                      type: string
                    schedule:
                      description: When it begins, as in a CronJob, such as "0 16 * * FRI".
                      maxLength: 100
                      type: string
                      x-kubernetes-validations:
                      - message: >-
                          expected minute, hour, day of the month, month and day of the week, such as 0
                          16 * * FRI
                        rule: >-
                          self.matches('(?i)^
                          *([*]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/[1-9][0-9]?)?(,([*]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/[1-9][0-9]?)?)*
                          +([*]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?(,([*]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?)* +([*]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?(,([*]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?)* +([*]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?(,([*]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?)* +([*]|([0-7]|sun|mon|tue|wed|thu|fri|sat)(-([0-7]|sun|mon|tue|wed|thu|fri|sat))?)(/[1-9][0-9]?)?(,([*]|([0-7]|sun|mon|tue|wed|thu|fri|sat)(-([0-7]|sun|mon|tue|wed|thu|fri|sat))?)(/[1-9][0-9]?)?)* *$')
                      - message: a range has to go upwards, so write FRI-MON as FRI,SAT,SUN,MON
                        rule: "!self.matches(r'(?i)\\b0?(1-0?(0)|2-0?(0|1)|3-0?(0|1|2)|4-0?(0|1|2|3)|5-0?(0|1|2|3|4)|6-0?(0|1|2|3|4|5)|7-0?(0|1|2|3|4|5|6)|8-0?(0|1|2|3|4|5|6|7)|9-0?(0|1|2|3|4|5|6|7|8)|10-0?(0|1|2|3|4|5|6|7|8|9)|11-0?(0|1|2|3|4|5|6|7|8|9|10)|12-0?(0|1|2|3|4|5|6|7|8|9|10|11)|13-0?(0|1|2|3|4|5|6|7|8|9|10|11|12)|14-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13)|15-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14)|16-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15)|17-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16)|18-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17)|19-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17|18)|20-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17|18|19)|21-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17|18|19|20)|22-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17|18|19|20|21)|23-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17|18|19|20|21|22)|24-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17|18|19|20|21|22|23)|25-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17|18|19|20|21|22|23|24)|26-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17|18|19|20|21|22|23|24|25)|27-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17|18|19|20|21|22|23|24|25|26)|28-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17|18|19|20|21|22|23|24|25|26|27)|29-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17|18|19|20|21|22|23|24|25|26|27|28)|30-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17|18|19|20|21|22|23|24|25|26|27|28|29)|31-0?(0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17|18|19|20|21|22|23|24|25|26|27|28|29|30)|tue-0?(mon)|wed-0?(mon|tue)|thu-0?(mon|tue|wed)|fri-0?(mon|tue|wed|thu)|sat-0?(mon|tue|wed|thu|fri)|feb-0?(jan)|mar-0?(jan|feb)|apr-0?(jan|feb|mar)|may-0?(jan|feb|mar|apr)|jun-0?(jan|feb|mar|apr|may)|jul-0?(jan|feb|mar|apr|may|jun)|aug-0?(jan|feb|mar|apr|may|jun|jul)|sep-0?(jan|feb|mar|apr|may|jun|jul|aug)|oct-0?(jan|feb|mar|apr|may|jun|jul|aug|sep)|nov-0?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct)|dec-0?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov))\\b')"
                      - message: its schedule names a day that does not exist
                        rule: "!self.matches('(?i) (30 +(0?2|feb)|31 +(0?[2469]|11|feb|apr|jun|sep|nov)) +[*] *$')"
                    timeZone:
                      description: The schedule's time zone, such as Europe/Berlin. Defaults to UTC.
                      maxLength: 64
                      type: string
                      x-kubernetes-validations:
                      - message: expected the name of a time zone, such as Europe/Berlin
                        rule: >-
                          self.matches('^[A-Z]') && self != 'Local' &&
                          timestamp('2000-01-01T00:00:00Z').getHours(self) >= 0
                    until:
                      description: When a freeze with no schedule ends.
                      format: date-time
                      maxLength: 64
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: >-
                      needs either schedule and duration, or until; timeZone goes with the first, and
                      from with the second
                    rule: "has(self.schedule) ? has(self.duration) && !has(self.from) && !has(self.until) : has(self.until) && !has(self.duration) && !has(self.timeZone)"
                  - message: a freeze has to end later than it begins
                    rule: "!has(self.from) || !has(self.until) || self.from < self.until"
                maxItems: 20
                type: array
              gates:
                description: >-
                  Checks on Prometheus' metrics, from the first step to the last. One that fails
                  rolls the release back, and an analysis waits until all have passed.
                items:
                  description: A name, and one of compare and threshold.
                  properties:
                    compare:
                      description: >-
                        Fails when the new revision has a clearly larger share of bad requests than the
                        old one.
                      properties:
                        bad:
                          description: A counter of the bad requests, such as http_requests_total{code=~"5.."}.
                          maxLength: 1000
                          minLength: 1
                          type: string
                        good:
                          description: "In place of bad: a counter of the good requests, such as a histogram's bucket, or histogram_fraction(0, 0.5, NAME) for a native histogram."
                          maxLength: 1000
                          minLength: 1
                          type: string
                        margin:
                          description: >-
                            An analysis passes once the new revision is shown to be worse by less than this
                            many percentage points. A wider margin needs fewer requests. Defaults to 1.
                          format: double
                          maximum: 50
                          minimum: 0.01
                          type: number
                          x-kubernetes-validations:
                          - message: margin must be from 0.01 to 50
                            rule: self > 0.0
                        total:
                          description: >-
                            A counter of all the requests. rolloutd adds the matchers for the namespace and
                            the pods. For a native histogram, write histogram_count(NAME).
                          maxLength: 1000
                          minLength: 1
                          type: string
                      required:
                      - total
                      type: object
                      x-kubernetes-validations:
                      - message: needs exactly one of bad and good
                        rule: has(self.bad) != has(self.good)
                    name:
                      description: What status, events and metrics call the gate.
                      maxLength: 40
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    threshold:
                      description: Fails when a query's result stays out of bounds.
                      properties:
                        failureLimit:
                          description: >-
                            So many bad checks in a row fail the rollout, and so many good ones pass an
                            analysis. Defaults to 3.
                          format: int32
                          maximum: 2147483647
                          minimum: 1
                          type: integer
                        max:
                          description: The highest value that is good.
                          format: double
                          type: number
                        min:
                          description: The lowest value that is good.
                          format: double
                          type: number
                        query:
                          description: PromQL. If it gives several series, each has to be within bounds.
                          maxLength: 1000
                          minLength: 1
                          type: string
                        scope:
                          description: "Whose series the query sees: NewPods, which is the default, or the whole Namespace."
                          enum:
                          - NewPods
                          - Namespace
                          type: string
                      required:
                      - query
                      type: object
                      x-kubernetes-validations:
                      - message: needs a min or a max, and min may not be above max
                        rule: "has(self.min) && has(self.max) ? self.min <= self.max : has(self.min) || has(self.max)"
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: needs exactly one of compare and threshold
                    rule: has(self.compare) != has(self.threshold)
                maxItems: 10
                type: array
                x-kubernetes-validations:
                - message: each gate needs a name of its own
                  rule: self.all(g, self.exists_one(h, h.name == g.name))
              interval:
                description: >-
                  How often the gates are checked. Defaults to 20s. Where Prometheus scrapes less
                  often, a gate waits for the next scrape.
                maxLength: 20
                maximum: 2147483647
                minimum: 0
                pattern: ^([0-9]{1,4}[dhms]){1,4}$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: interval must be at least 1s
                  rule: string(self).matches('[1-9]')
              maxRestarts:
                default: 3
                description: >-
                  During the steps, a new pod that has been available and then restarts this many
                  times fails the rollout.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              notify:
                description: Who is told when a rollout needs a person, or has ended.
                items:
                  description: A chat channel or a webhook that is told about rollouts.
                  properties:
                    events:
                      description: "Any of Started, AwaitingApproval, Blocked, Complete, Failed, Cancelled and Degraded. Defaults to those that need a person: AwaitingApproval, Blocked, Failed and Degraded."
                      items:
                        enum:
                        - Started
                        - AwaitingApproval
                        - Blocked
                        - Complete
                        - Failed
                        - Cancelled
                        - Degraded
                        type: string
                      maxItems: 7
                      type: array
                    format:
                      description: >-
                        slack, teams or cloudevents. The last is signed if the Secret also has the key
                        `key`.
                      enum:
                      - slack
                      - teams
                      - cloudevents
                      type: string
                    secret:
                      description: >-
                        A Secret whose key `url` has the webhook's address. It is in the policy's
                        namespace, or for a ClusterRolloutPolicy in the daemon's.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                  required:
                  - secret
                  - format
                  type: object
                maxItems: 5
                type: array
              steps:
                description: >-
                  What happens between the pre hook and the post hook, in order. A weight of 100
                  is implied at the end.
                items:
                  description: One step of a rollout. It has exactly one action.
                  properties:
                    analysis:
                      description: Holds the rollout at its weight until every gate has passed.
                      properties:
                        onTimeout:
                          description: "What happens after the timeout: Pause for `rolloutd promote`, Fail or Pass. Under Pass, it still pauses if a gate has no data or looks bad. Defaults to Pause."
                          enum:
                          - Pause
                          - Fail
                          - Pass
                          type: string
                        timeout:
                          description: How long the gates have to decide. Defaults to 30m.
                          maxLength: 20
                          maximum: 2147483647
                          minimum: 0
                          pattern: ^([0-9]{1,4}[dhms]){1,4}$
                          x-kubernetes-int-or-string: true
                      type: object
                    hook:
                      description: Runs a lifecycle hook, which has the same fields as a strategy's.
                      properties:
                        execNewPod:
                          description: >-
                            Runs a command in a new pod that is modelled on one of the template's
                            containers.
                          properties:
                            command:
                              description: >-
                                The command and its arguments. Give either this or steps. Beside steps it is
                                stored as ["(steps)"], because `oc describe` crashes on a hook without a command.
                              items:
                                type: string
                              maxItems: 1000
                              minItems: 1
                              type: array
                            containerName:
                              description: The container to model the hook on. Defaults to a sole container.
                              type: string
                            env:
                              description: Merged into the container's environment, in order. These values win.
                              items:
                                properties:
                                  name:
                                    description: The variable's name.
                                    type: string
                                  value:
                                    description: Its value, in which $(NAME) stands for an earlier variable.
                                    type: string
                                  valueFrom:
                                    description: Where its value comes from, as in a container.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                required:
                                - name
                                type: object
                              maxItems: 1000
                              type: array
                            indexed:
                              description: >-
                                Runs the hook once per index, as an Indexed Job. Each pod finds its index in
                                JOB_COMPLETION_INDEX.
                              properties:
                                backoffLimitPerIndex:
                                  description: >-
                                    How often a failed index is run again. Defaults to 0, or to no limit under
                                    Retry.
                                  format: int32
                                  maximum: 2147483647
                                  minimum: 0
                                  type: integer
                                completions:
                                  description: The number of indexes.
                                  format: int32
                                  maximum: 100000
                                  minimum: 1
                                  type: integer
                                parallelism:
                                  description: How many indexes run at once. Defaults to 1.
                                  format: int32
                                  maximum: 10000
                                  minimum: 1
                                  type: integer
                              required:
                              - completions
                              type: object
                            sidecars:
                              description: "Native sidecars of the template to run beside the hook, such as a database's proxy. They are init containers with restartPolicy: Always."
                              items:
                                type: string
                              maxItems: 50
                              type: array
                            steps:
                              description: Commands that run in order in one pod, and stop at the first failure.
                              items:
                                properties:
                                  command:
                                    description: The command and its arguments.
                                    items:
                                      type: string
                                    maxItems: 1000
                                    minItems: 1
                                    type: array
                                  env:
                                    description: Merged into the hook's environment, in order. These values win.
                                    items:
                                      properties:
                                        name:
                                          description: The variable's name.
                                          type: string
                                        value:
                                          description: Its value, in which $(NAME) stands for an earlier variable.
                                          type: string
                                        valueFrom:
                                          description: Where its value comes from, as in a container.
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                      required:
                                      - name
                                      type: object
                                    maxItems: 1000
                                    type: array
                                  image:
                                    description: Defaults to the container's image.
                                    minLength: 1
                                    type: string
                                  name:
                                    description: Its container is step-NAME, or step-unnamed-INDEX without a name.
                                    maxLength: 58
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                    type: string
                                required:
                                - command
                                type: object
                              maxItems: 50
                              minItems: 1
                              type: array
                            volumes:
                              description: The template's volumes to mount.
                              items:
                                type: string
                              type: array
                          type: object
                          x-kubernetes-validations:
                          - message: needs exactly one of command and steps
                            rule: >-
                              has(self.steps) == (!has(self.command) || (self.command.size() == 1 &&
                              self.command[0] == '(steps)'))
                        failurePolicy:
                          description: "If the hook fails: Abort fails the rollout, Retry runs the hook again, and Ignore goes on."
                          pattern: ^(?i)(Abort|Retry|Ignore)$
                          type: string
                        tagImages:
                          description: Points image stream tags at the images of this revision.
                          items:
                            properties:
                              containerName:
                                description: The container whose image is tagged. Defaults to a sole container.
                                type: string
                              to:
                                description: Names an image stream tag.
                                properties:
                                  apiVersion:
                                    type: string
                                  kind:
                                    type: string
                                  name:
                                    maxLength: 600
                                    type: string
                                  namespace:
                                    type: string
                                type: object
                            required:
                            - to
                            type: object
                          maxItems: 100
                          type: array
                      required:
                      - failurePolicy
                      type: object
                      x-kubernetes-validations:
                      - message: needs exactly one of execNewPod and tagImages
                        rule: has(self.execNewPod) != (has(self.tagImages) && self.tagImages.size() > 0)
                    pause:
                      description: Holds the rollout at its weight.
                      properties:
                        approvers:
                          description: >-
                            Who may let the rollout go on. Any one of them is enough. Without this, anyone
                            with `edit` may.
                          properties:
                            groups:
                              description: Groups as `kubectl auth whoami` prints them.
                              items:
                                maxLength: 253
                                minLength: 1
                                type: string
                              maxItems: 20
                              type: array
                            users:
                              description: Names as `kubectl auth whoami` prints them.
                              items:
                                maxLength: 253
                                minLength: 1
                                type: string
                              maxItems: 20
                              type: array
                          type: object
                          x-kubernetes-validations:
                          - message: approvers needs at least one of users and groups
                            rule: >-
                              (has(self.users) && self.users.size() > 0) || (has(self.groups) &&
                              self.groups.size() > 0)
                        duration:
                          description: >-
                            How long, such as 90s or 1h30m. Without it, the rollout waits for `rolloutd
                            promote`.
                          maxLength: 20
                          maximum: 2147483647
                          minimum: 0
                          pattern: ^([0-9]{1,4}[dhms]){1,4}$
                          x-kubernetes-int-or-string: true
                      type: object
                      x-kubernetes-validations:
                      - message: a pause with a duration ends by itself, so it cannot have approvers
                        rule: "!has(self.duration) || !has(self.approvers)"
                    replicas:
                      description: "Beside setWeight, and only with traffic: the new revision's size, as a number of pods or a percentage of the workload's replicas. Defaults to the weight's share, rounded up."
                      maxLength: 7
                      maximum: 2147483647
                      minimum: 0
                      pattern: ^[0-9]+%$
                      x-kubernetes-int-or-string: true
                    setWeight:
                      description: >-
                        Gives the new revision this percentage of the traffic, once its pods are
                        available.
                      format: int32
                      maximum: 100
                      minimum: 0
                      type: integer
                  type: object
                  x-kubernetes-validations:
                  - message: "needs exactly one of setWeight, pause, hook and analysis; a pause for approval is written pause: {}"
                    rule: "[has(self.setWeight), has(self.pause), has(self.hook), has(self.analysis)].exists_one(it, it)"
                  - message: replicas may stand only beside setWeight
                    rule: has(self.setWeight) || !has(self.replicas)
                  - message: "a step's replicas may be at most 100%, and may be 0 only beside setWeight: 0"
                    rule: "!has(self.replicas) || !has(self.setWeight) || ((type(self.replicas) == int || size(self.replicas) <= 3 || self.replicas == '100%') && (self.setWeight == 0 || !(self.replicas == 0 || self.replicas == '0%' || self.replicas == '00%')))"
                maxItems: 50
                type: array
                x-kubernetes-validations:
                - message: a setWeight may not be lower than one before it
                  rule: self.filter(s, has(s.setWeight)).map(s, s.setWeight).isSorted()
              warmUp:
                description: >-
                  The gates leave a pod out until it has been ready for this long. Defaults to
                  the interval.
                maxLength: 20
                maximum: 2147483647
                minimum: 0
                pattern: ^([0-9]{1,4}[dhms]){1,4}$
                x-kubernetes-int-or-string: true
            type: object
            x-kubernetes-validations:
            - message: >-
                a step's replicas needs traffic, as the weight is otherwise the share of the
                pods
              rule: "!has(self.steps) || self.steps.all(s, !has(s.replicas))"
            - message: gates need steps, as they are checked only during those
              rule: "!has(self.gates) || self.gates.size() == 0 || (has(self.steps) && self.steps.size() > 0)"
            - message: an analysis needs gates
              rule: >-
                (has(self.gates) && self.gates.size() > 0) || !has(self.steps) ||
                self.steps.all(s, !has(s.analysis))
        type: object
    served: true
    storage: true
