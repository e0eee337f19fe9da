#!/bin/bash
# fails.sh MESSAGE ARGUMENT...: lathe must exit 1, print one line that holds MESSAGE, and leave no file.
set -u
message=$1
shift
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
said=$(lathe -filetype=obj -o "$folder/out" "$@" 2>&1)
status=$?
echo "exit $status: $said"
[[ $status == 1 && $said == *"$message"* && $said != *$'\n'* && -z $(ls -A "$folder") ]]
