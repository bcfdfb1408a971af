# scripts/image.sh builds this, from a context that holds only the static binary and the link.
FROM scratch
# Copying the folder keeps openshift-deploy a link, which an image with no shell could not make.
COPY bin/ /usr/bin/
USER 65532:65532
ENTRYPOINT ["/usr/bin/rolloutd"]
CMD ["run"]
