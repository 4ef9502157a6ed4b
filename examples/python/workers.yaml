# A long-lived Python worker. In this folder:
#   beanrow run
#   beanrow put words 'one two three'
name: example-python

pools:
  words:
    command: python3 worker.py
    mode: stream
    numprocs: 2
    max_memory: 128MB
