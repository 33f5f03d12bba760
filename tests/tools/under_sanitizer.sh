#!/usr/bin/env bash
# Usage: under_sanitizer.sh asan|tsan VENV TESTS... Runs those Python tests, a gate round a whole model, and for ASan the
# C++ tests, from build/asan or build/tsan. A report goes to a file, since tests hide what their children print.
set -uo pipefail
name=$1 venv=$PWD/$2 build=$PWD/build/$1
shift 2
rm -f "$build"/report.*
export TIRCHECK=$build/tircheck TIRCHECK_SANITIZED=1 RC_PARAMS="seed=1 max_success=100"
export {A,UB,T}SAN_OPTIONS=log_path=$build/report:print_stacktrace=1
status=0
ulimit -s 1048576
if [ "$name" = asan ]; then "$build"/tests/tircheck_tests --gtest_brief=1 || status=1; fi
ulimit -s 65536
"$venv"/bin/pytest -q -n 2 "$@" || status=1
# Python is not ours, so its leaks are not sought, and the runtime must be loaded before it.
(cd examples/language_model &&
  "$TIRCHECK" gate --timeout 60 --baseline "$build"/known.json --update-baseline -- \
    env ASAN_OPTIONS="$ASAN_OPTIONS:detect_leaks=0:alloc_dealloc_mismatch=0" \
    TSAN_OPTIONS="$TSAN_OPTIONS:ignore_noninstrumented_modules=1" \
    LD_PRELOAD="$(c++ -print-file-name=lib"$name".so) $(c++ -print-file-name=libstdc++.so)" \
    "$venv"/bin/python -B model.py llvm 2>&1 | tail -n 3) || status=1
if grep -s -A 30 -E 'ERROR|WARNING: Thread|runtime error' "$build"/report.*; then status=1; fi
exit $status
