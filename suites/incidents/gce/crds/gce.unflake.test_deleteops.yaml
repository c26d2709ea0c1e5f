---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: deleteops.gce.unflake.test
spec:
  group: gce.unflake.test
  names:
    kind: DeleteOp
    listKind: DeleteOpList
    plural: deleteops
    singular: deleteop
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: DeleteOp is a request to the cloud to delete a batch of instances.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          names:
            items:
              type: string
            type: array
          result:
            description: Result is how an operation ended.
            type: string
          skipInvalid:
            type: boolean
        type: object
    served: true
    storage: true
