FROM debian:12-slim AS build
WORKDIR /src
COPY deploy/setup.sh deploy/
RUN deploy/setup.sh build
COPY . .
RUN cmake -S . -B build -G Ninja && cmake --build build

FROM debian:12-slim
COPY deploy/setup.sh /tmp/deploy/
# This brings the OpenCL loader and PoCL. A GPU needs its vendor's driver as well.
RUN /tmp/deploy/setup.sh runtime && rm -rf /tmp/deploy /var/lib/apt/lists/* \
 && useradd --create-home oned
COPY --from=build /src/build/bin/ /usr/local/bin/
COPY --from=build /src/backends/plugin/oned_plugin.h /usr/local/include/
USER oned
WORKDIR /home/oned
# The daemon listens on its Unix socket, where `docker exec CONTAINER onecc ...` finds it.
CMD ["oned"]
