# A PHP worker and a pheanstalk producer. In this folder:
#   beanrow run
#   php producer.php 100
name: example-php

pools:
  welcome:
    command: php worker.php
    mode: ${MODE:-stream} # the same script runs with MODE=exec
    numprocs: 4
