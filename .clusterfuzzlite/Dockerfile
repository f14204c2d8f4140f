# The tag must be the base_os_version of project.yaml, which chooses the image that runs the targets.
FROM gcr.io/oss-fuzz-base/base-builder:ubuntu-24-04
RUN apt-get update && apt-get install -y --no-install-recommends cmake ninja-build pkg-config \
    libz3-dev libprotobuf-dev protobuf-compiler zlib1g-dev liblzma-dev libfmt-dev libexpected-dev libcli11-dev \
    nlohmann-json3-dev
COPY . $SRC/copyproof
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/copyproof
