#!/usr/bin/env bash
# Classifies an image over REST. Usage: with_curl.sh HOST:PORT IMAGE
set -euo pipefail

pixels=$(od --address-radix=n --format=fF --width=4 --output-duplicates "$2" | paste -sd,)
curl --silent --show-error --fail-with-body "http://$1/v2/models/fashion/infer" --json "{
  \"inputs\": [{\"name\": \"image\", \"datatype\": \"FP32\", \"shape\": [1, 28, 28, 1], \"data\": [$pixels]}]
}"
