# A first pool, which needs only sh. Start it with:  go run ./cmd/beanrow run
# Then, in another terminal, give it a job:          go run ./cmd/beanrow put hello world
name: beanrow-demo

pools:
  hello:                             # works on the tube of the same name
    command: sh examples/sh/hello.sh # gets the body on stdin; exit code 0 deletes the job
    numprocs: 2

schedules:
  tick:                              # so that there is something to watch
    every: 5s
    tube: hello
    body: clock
