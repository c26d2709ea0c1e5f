---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: bundles.juju.unflake.test
spec:
  group: juju.unflake.test
  names:
    kind: Bundle
    listKind: BundleList
    plural: bundles
    singular: bundle
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Bundle declares machines, and the applications to put on them.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          applications:
            items:
              description: Application is some units, of which the first are placed
                on the machines in To.
              properties:
                name:
                  type: string
                to:
                  items:
                    type: string
                  type: array
                units:
                  type: integer
              type: object
            type: array
          deployed:
            type: boolean
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          machines:
            items:
              type: string
            type: array
          metadata:
            type: object
        type: object
    served: true
    storage: true
