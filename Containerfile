# `make image` and GoReleaser build the binary, and put it in the context at
# OS/ARCH/tend. Nothing is pulled: the CA roots and time zones are compiled in.
FROM scratch
ARG TARGETPLATFORM
COPY $TARGETPLATFORM/tend /tend
USER 65532:65532
ENTRYPOINT ["/tend"]
