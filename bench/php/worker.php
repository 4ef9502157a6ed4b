<?php

declare(strict_types=1);

require 'beanrow.php';
require 'tally.php';

$tally = new Bench\Tally();
Beanrow\work(fn (Beanrow\Job $job) => $tally->note($job->body));
$tally->save();
