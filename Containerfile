# The context is the folder in which `make image` has built the binary.
# Nothing is pulled: the CA roots and time zones are compiled in.
FROM scratch
COPY tend /tend
USER 65532:65532
ENTRYPOINT ["/tend"]
