# One scene in one pod. For another scene, apply a copy with another name in place of `bench`.
# It has been checked against the API's schemas, and has not run on a cluster.
# See docs/tasks/deployment.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tangere-bench
spec:
  # A second replica would be a second world, so there is never one, not even during an update.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: tangere
      app.kubernetes.io/instance: bench
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tangere
        app.kubernetes.io/instance: bench
    spec:
      automountServiceAccountToken: false
      # Services named tangere-* would otherwise set TANGERE_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: tangere
          # Build it from the Dockerfile, and name your registry here.
          image: registry.example.org/tangere:0.1.0
          args:
            - serve
            - /scene/scene.toml
            - --listen=0.0.0.0:50051
            - --health-listen=0.0.0.0:50052
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --tokens=/tokens/tokens.toml
            - --log-format=json
          workingDir: /state
          ports:
            - name: grpc
              containerPort: 50051
            - name: health
              containerPort: 50052
          # Whole cores, with requests equal to limits: the static CPU manager then reserves them.
          resources:
            requests:
              cpu: "2"
              memory: 2Gi
            limits:
              cpu: "2"
              memory: 2Gi
          # The kubelet sends no credentials, so it has a port of its own.
          startupProbe:
            grpc:
              port: 50052
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            grpc:
              port: 50052
            periodSeconds: 5
          livenessProbe:
            grpc:
              port: 50052
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: scene, mountPath: /scene, readOnly: true }
            - { name: tls, mountPath: /tls, readOnly: true }
            - { name: tokens, mountPath: /tokens, readOnly: true }
            - { name: state, mountPath: /state }
      volumes:
        # A ConfigMap holds 1 MiB. Larger meshes need a persistent volume.
        - name: scene
          configMap:
            name: tangere-bench-scene
        - name: tls
          secret:
            secretName: tangere-bench-tls
            defaultMode: 288 # 0440
        - name: tokens
          secret:
            secretName: tangere-bench-tokens
        # Recordings, which end with the pod unless this is a persistent volume.
        - name: state
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: tangere-bench
spec:
  selector:
    app.kubernetes.io/name: tangere
    app.kubernetes.io/instance: bench
  # The health port is left out: only the kubelet needs it.
  ports:
    - name: grpc
      port: 50051
      targetPort: grpc
