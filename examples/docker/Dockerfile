# An image with beanrow and the PHP example. From the root of this repository:
#   docker build -f examples/docker/Dockerfile -t workers .
#   docker run --stop-timeout 3600 -v jobs:/var/lib/beanrow workers
FROM golang:1.26 AS build
COPY . /src
RUN cd /src && CGO_ENABLED=0 go build -trimpath -o /beanrow ./cmd/beanrow

FROM php:8.4-cli
COPY --from=build /beanrow /usr/local/bin/beanrow
WORKDIR /app
COPY examples/php/worker.php examples/php/workers.yaml ./
RUN beanrow sdk php > beanrow.php && install -d -o www-data /var/lib/beanrow

# The bundled queue's jobs must outlive the container. Producers in other containers reach it on port 11300, which has
# no authentication, so publish it only to a network that you trust.
ENV BEANROW_STATE_DIR=/var/lib/beanrow BEANROW_QUEUE_LISTEN=0.0.0.0:11300
VOLUME /var/lib/beanrow
USER www-data
HEALTHCHECK CMD ["beanrow", "health"]
# beanrow does the duties of process 1. On TERM it waits for running jobs, hence the long --stop-timeout above.
CMD ["beanrow", "run"]
