<?php

// The whole worker. Retries, limits and signals are beanrow's business, and are set in workers.yaml.

declare(strict_types=1);

require __DIR__ . '/beanrow.php';
require __DIR__ . '/tasks.php';

Beanrow\work(fn (Beanrow\Job $job) => perform($job->tube, $job->body));
