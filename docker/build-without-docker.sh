#!/bin/bash
# Build the Dockerfile with buildah, where there is neither a Docker engine nor a registry, and run jobs in the image.
# It needs root, Debian's buildah and mmdebstrap, and micromamba. FOLDER keeps the base system and the image.
# usage: docker/build-without-docker.sh FOLDER
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")
mkdir -p "${1:?usage: $0 FOLDER}"
folder=$(realpath "$1")
export BUILDAH_ISOLATION=chroot
buildah() { command buildah --root "$folder/storage" --runroot "$folder/run" --storage-driver vfs "$@"; }

if ! buildah inspect --type image localhost/makaira-base >/dev/null 2>&1; then
    [ -f "$folder/base.tar" ] || mmdebstrap --variant=apt --include=ca-certificates bookworm "$folder/base.tar"
    # Debian's Python is too old.
    [ -d "$folder/python" ] ||
        micromamba create -q -y -p "$folder/python" --relocate-prefix /usr/local --always-copy -c conda-forge python=3.15
    base=$(buildah from scratch)
    buildah add --quiet "$base" "$folder/base.tar" /
    buildah add --quiet "$base" "$folder/python" /usr/local
    buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$base"
    buildah commit --quiet --rm "$base" localhost/makaira-base
fi

# The build trusts the certificates that this machine does; they do not go into the image.
buildah build --build-arg BASE=localhost/makaira-base --pull-never --volume /etc/ssl/certs:/etc/ssl/certs:ro \
    --ignorefile "$checkout/docker/Dockerfile.dockerignore" -f "$checkout/docker/Dockerfile" -t localhost/makaira "$checkout"

container=$(buildah from --pull-never localhost/makaira)
data=$(mktemp -d)
trap 'buildah rm "$container" >/dev/null; rm -rf "$data"' EXIT
chmod 777 "$data"
cp "$checkout/tests/data/ddsim_small.edm4hep.root" "$data"
root=$(buildah mount "$container")
chmod a-w "$root/tmp" "$root/var/tmp"

# A user whom the image does not know, with no home, no network, and nowhere to write but /data.
makaira() {
    unshare --net buildah --root "$folder/storage" --runroot "$folder/run" --storage-driver vfs \
        run --user 4321:4321 --env HOME=/nonexistent --env "PYTHONVERBOSE=${PYTHONVERBOSE:-}" \
        --volume "$data:/data" "$container" -- \
        bash -c 'TIMEFORMAT="%R s wall, %U s user, %S s system"; time makaira "$@"' - "$@" 2>&1 | tee -a "$data/log"
}
makaira run example --max-events 1 --output one.edm4hep.root
PYTHONVERBOSE=1 makaira run example --max-events 1 --output verbose.edm4hep.root >/dev/null
makaira run example --jobs 2
makaira produce ild --input ddsim_small.edm4hep.root --split 2 --jobs 2 --folder production
makaira merge production
if grep -rE "Compiling kernels|could not create .*pyc" "$data/log" "$data/production/logs"; then
    echo "the image had to compile" >&2
    exit 1
fi
echo "localhost/makaira is in $folder/storage, and has passed"
