#!/bin/sh
# A stream worker. It starts once, asks for each job on descriptor 3 and reads the answer from stdin.
while echo next >&3 && read -r _ id bytes _; do
	# The body and its newline. With bs=1, dd reads no further than that.
	text=$(dd bs=1 count=$((bytes + 1)) 2>/dev/null)
	if [ -z "$text" ]; then
		echo "bury job $id has nothing to shout" >&3
	else
		printf '%s!\n' "$text" | tr '[:lower:]' '[:upper:]'
		echo "done" >&3
	fi
done
