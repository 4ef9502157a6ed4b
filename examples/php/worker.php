<?php

// A worker on the PHP library. In your own project, get that file with: beanrow sdk php > beanrow.php

declare(strict_types=1);

require __DIR__ . '/beanrow.php';

// Code up here runs once in a stream pool, and before each job in an exec pool: boot your app here.

Beanrow\work(function (Beanrow\Job $job): void {
    $user = json_decode($job->body, true);
    if (!is_string($user['email'] ?? null)) {
        $job->bury('expected JSON with an "email"');
        return;
    }
    echo "Welcome, {$user['email']}\n";
});
