# Two shell workers, one in each mode. In this folder:
#   beanrow run
#   beanrow put hello world
#   beanrow put shout 'is anybody there'
name: example-sh

pools:
  hello:
    command: sh hello.sh
  shout:
    command: sh shout.sh
    mode: stream
