#!/bin/bash
# Sends a fresh server on loopback requests generated from its OpenAPI document. It fails on a 5xx, and on an answer
# that the document does not describe. Needs curl, jq and `pip install schemathesis`.
#
#     crates/server/tests/fuzz.sh target/debug/cairn [more options of `schemathesis run`]
set -euo pipefail
binary=$(realpath "$1")
shift
home=$(mktemp -d)
cd "$home"
mkdir -p apps/test/profiles/default/workflows/w
echo '{"steps": [{"type": "gate", "title": "Go on?"}]}' >apps/test/profiles/default/workflows/w/workflow.json
token='token-for-the-fuzzer'
address=127.0.0.1:${PORT:-17878}
# The server stands in for its own model and answers 404, so nothing is downloaded or sent anywhere else.
exec 3< <(exec env -i HOME="$home" "$binary" serve --listen "$address" --data data --apps apps \
    --token $token --model openai:none --model-url "http://$address/v1" --embedder none --log-level error)
server=$!
trap 'kill $server; wait $server; rm -rf "$home"' EXIT
read -r _ url <&3

api() { curl -sS --fail-with-body --noproxy '*' -H "Authorization: Bearer $token" "${@:2}" "$url$1"; }
item=$(api /a/test/items --json '{}' | jq -r .id)
api "/a/test/items/$item/files/a.md" -X PUT -d text
run=$(api "/a/test/items/$item/run?wait=60s" -X POST | jq -r .id)
api /kb/collections --json '{"name": "notes"}' >/dev/null
document=$(api '/kb/collections/notes/documents?path=a.md' -d text | jq -r .doc_id)

fuzz() {
    NO_PROXY=127.0.0.1 schemathesis run "$url/openapi.json" -H "Authorization: Bearer $token" --seed 1 -n 25 \
        --checks not_a_server_error,response_schema_conformance,content_type_conformance \
        --suppress-health-check all --warnings off --exclude-operation-id stream_events "$@"
}
# Random names find nothing, so the first round is given real ones, and may delete neither the item nor the collection.
cat >schemathesis.toml <<END
[parameters]
"path.slug" = "test"
"path.item" = "$item"
"path.run" = "$run"
"path.collection" = "notes"
"path.document" = "$document"
END
fuzz --phases coverage,fuzzing --exclude-operation-id-regex '^((delete|change)_item|(delete|rename)_collection|purge_document)$' "$@"
rm schemathesis.toml
fuzz --phases fuzzing "$@"
