# Jobs are kept on disk by the bundled queue, which serves beanstalkd clients on 127.0.0.1:11300.
# queue: beanstalkd://127.0.0.1:11300 # to use your own server instead

pools:
  # Works on the tube of the same name. Give it a job with: beanrow put hello world
  hello:
    # Runs once for each job, with the body on standard input. Exit with 0 when it is done,
    # with 65 to bury it, or with any other code to retry it. Yours might be: php worker.php
    command: sh -c 'echo "hello, $(cat)"'
    numprocs: 2 # or {min: 0, max: 20} to follow the backlog
    # timeout: 1h
    # retry: {attempts: 3, backoff: 30s}
