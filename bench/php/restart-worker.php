<?php

declare(strict_types=1);

require 'beanrow.php';
require 'tally.php';
require 'restart-job.php';

$tally = new Bench\Tally();
Beanrow\work(fn (Beanrow\Job $job) => Bench\perform($tally, $job->body));
$tally->save();
