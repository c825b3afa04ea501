FROM debian:12-slim AS build
WORKDIR /src
COPY deploy/setup.sh deploy/dependencies.sh deploy/
RUN deploy/setup.sh packages
COPY . .
RUN cmake -S . -B build -G Ninja && cmake --build build && cpack --config build/CPackConfig.cmake

FROM debian:12-slim
COPY --from=build /src/build/packages/onecc_*.deb /src/build/packages/oned_*.deb /tmp/packages/
# Kubernetes needs the user's number. PoCL is OpenCL on the CPU; a GPU needs its vendor's driver.
RUN useradd --uid 7700 --user-group --create-home --home-dir /var/lib/oned oned \
 && install --directory --owner oned --mode 700 /var/lib/oned-access \
 && apt-get update \
 && apt-get install --yes --no-install-recommends /tmp/packages/*.deb ca-certificates pocl-opencl-icd \
 && rm -rf /tmp/packages /var/lib/apt/lists/*
USER 7700
WORKDIR /var/lib/oned
# The daemon listens on its Unix socket there, where `docker exec CONTAINER onecc ...` finds it.
ENV ONED_STATE_DIR=/var/lib/oned
CMD ["oned"]
