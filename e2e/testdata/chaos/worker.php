<?php

require 'beanrow.php';
require 'job.php';

Beanrow\work(fn ($job) => match (Chaos\work((int) $job->body, fn () => $job->attempt)) {
    'retry' => $job->retry(),
    'bury' => $job->bury('as planned'),
    'done' => null,
});
