#!/bin/sh
# Installs nMEMORY into an environment of its own, links the command, and runs the demo.
#
#   ./install.sh            from this checkout
#   ./install.sh GIT_URL    from a repository; also as `... | sh -s -- GIT_URL`
#   ./install.sh --model    either of those, with a local model (90 MB, from Hugging Face)
#
# NMEMORY_BIN_DIR is where the link goes (default ~/.local/bin). Run it again to upgrade:
# the installed version stays in place until the new one has passed its demo.
set -eu

MODEL=sentence-transformers/all-MiniLM-L6-v2

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

# Prints the path of each Python that can run nMEMORY, the usual one first.
find_pythons() {
    for name in python3 python3.15 python3.14 python3.13 python3.12 python3.11; do
        "$name" -c '
import os, sqlite3, sys
sqlite3.connect(":memory:").execute("CREATE VIRTUAL TABLE words USING fts5 (text)")
if sys.version_info >= (3, 11) and sqlite3.sqlite_version_info >= (3, 35):
    print(os.path.realpath(sys.executable))
' 2>/dev/null || true
    done | awk '!seen[$0]++'
}

make_environment() {
    if command -v uv >/dev/null; then
        rm -rf "$target" && uv venv --quiet --python "$1" "$target"
    else
        "$1" -m venv --clear "$target"
    fi
}

# Takes the arguments of `pip install`, in which "." is nMEMORY's source.
install() (
    cd "$source"
    if command -v uv >/dev/null; then
        uv pip install --quiet --compile-bytecode --refresh-package nmemory \
            --python "$target/bin/python" "$@"
    else
        "$target/bin/python" -m pip install --quiet "$@"
    fi
)

install_wheels() {
    install --only-binary :all: --no-binary nmemory "$1" >/dev/null 2>&1
}

# Prefers a Python for which nothing has to be compiled.
install_with_best_python() {
    while IFS= read -r python <&3; do
        make_environment "$python" >/dev/null 2>&1 && install_wheels "$package" && return
        echo "Passing over $python: it could not install nMEMORY from wheels alone."
    done 3<<END
$pythons
END
    python=$(echo "$pythons" | head -n 1)
    echo "Trying $python again. Whatever has no wheel is compiled."
    make_environment "$python" ||
        fail "Python cannot make an environment. On Debian or Ubuntu, install python3-venv."
    install "$package" || fail "The install failed. Without a compiler, try Python 3.11 to 3.14."
}

absolute() {
    mkdir -p "$1" && (cd "$1" && pwd)
}

# Only the files that nMEMORY reads. Those that are there already are not fetched again.
fetch_model() {
    HF_HUB_DISABLE_TELEMETRY=1 "$target/bin/python" -c '
import sys
from huggingface_hub import snapshot_download
files = ["config.json", "modules.json", "sentence_bert_config.json", "1_Pooling/config.json"]
files += ["tokenizer.json", "model.safetensors"]
try:
    snapshot_download(sys.argv[1], local_dir=sys.argv[2], allow_patterns=files)
except Exception as error:
    sys.exit(f"install.sh: {error}")
' "$MODEL" "$model" || fail "Could not fetch $MODEL. Try again, or install without --model."
}

# Piped into sh, the script is read as it runs: nothing starts until all of it has arrived.
main() {
    url='' with_model=''
    for argument in "$@"; do
        case "$argument" in
            --model) with_model=yes ;;
            -*) fail "usage: install.sh [--model] [git URL]" ;;
            *) url=${url:-$argument} ;;
        esac
    done
    case "$url" in
        "") [ -f "$0" ] && [ -f "$(dirname "$0")/nmemory/tools.py" ] ||
            fail "Run this from a checkout, or give it the repository's git URL." ;;
        *) command -v git >/dev/null || fail "Installing from a URL needs git." ;;
    esac
    pythons=$(find_pythons)
    [ -n "$pythons" ] || fail "nMEMORY needs Python 3.11 or later on PATH, with SQLite 3.35 or" \
        "later and FTS5. Each one here is too old. \`uv python install 3.14\` gets one."
    bin=$(absolute "${NMEMORY_BIN_DIR:-$HOME/.local/bin}")
    data=$(absolute "${XDG_DATA_HOME:-$HOME/.local/share}/nmemory")
    model="$data/models/${MODEL#*/}"
    package=.
    # An upgrade must not take away what a store's model needs.
    if [ -n "$with_model" ] || [ -d "$model" ]; then package='.[model]'; fi
    # An environment cannot be moved, so each install gets a folder of its own.
    target=$(mktemp -d "$data/env.XXXXXX")
    trap 'rm -rf "$target" "$target.source"' EXIT
    trap 'exit 1' INT TERM

    source=$(cd "$(dirname "$0")" && pwd)
    if [ -n "$url" ]; then
        source="$target.source"
        git clone --quiet -- "${url#git+}" "$source" || fail "Could not clone $url."
    fi

    echo "Installing into $target"
    install_with_best_python
    install_wheels '.[encrypt]' ||
        echo "Encryption of sync folders is left out: pyrage could not be installed from a wheel."
    rm -rf "$target.source"
    [ -z "$with_model" ] || fetch_model

    echo
    "$target/bin/nmemory" demo
    previous=$(readlink "$bin/nmemory" || true)
    if [ -e "$bin/nmemory" ] && [ ! -L "$bin/nmemory" ]; then
        mv "$bin/nmemory" "$bin/nmemory.previous"
        echo "The program that was at $bin/nmemory is now nmemory.previous."
    fi
    ln -sf "$target/bin/nmemory" "$bin/nmemory"
    trap - EXIT
    # The version just replaced stays, since running servers still load files from it.
    for old in "$data"/env.*; do
        if [ "$(cat "$old/linked-from" 2>/dev/null)" = "$bin" ]; then
            [ "$old/bin/nmemory" = "$previous" ] || rm -rf "$old"
        fi
    done
    echo "$bin" >"$target/linked-from"
    # Any verb upgrades the store, which the hook cannot do. A first install leaves it alone,
    # since a Rust server may still be using it.
    case "$previous" in "$data"/env.*)
        "$bin/nmemory" list --limit 1 >/dev/null || echo "The store was not upgraded." >&2 ;;
    esac

    command=$("$python" -c 'import shlex, sys; print(shlex.quote(sys.argv[1]))' "$bin/nmemory")
    echo
    echo "Installed $command. Register it with Claude Code:"
    echo
    echo "  claude mcp add --scope user nmemory -- $command --project auto"
    echo
    echo "Or register it with every host on this machine, hooks included: $command init"
    case ":$PATH:" in *":$bin:"*) ;; *) echo "To run it as \`nmemory\`, add $bin to PATH." ;; esac
    if [ -n "$with_model" ]; then
        echo
        echo "Indexing your store with the model. If you interrupt this, run: $command model index"
        "$bin/nmemory" model use "$model"
    fi
}

main "$@" </dev/null
