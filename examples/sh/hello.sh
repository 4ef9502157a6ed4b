#!/bin/sh
# An exec worker. Each job starts one process, with the body on stdin, and the exit code decides.
name=$(cat)
if [ -z "$name" ]; then
	echo "nobody to greet" >&2
	exit 65 # bury: another attempt would not help
fi
printf 'Hello, %s! (job %s, attempt %s)\n' "$name" "$BEANROW_JOB_ID" "$BEANROW_ATTEMPT"
