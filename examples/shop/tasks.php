<?php

// The shop's own work, which is the same before and after the move. Each task prints what a real one would do.

declare(strict_types=1);

function perform(string $tube, string $body): void
{
    $task = json_decode($body, true, flags: JSON_THROW_ON_ERROR);
    match ($tube) {
        'emails' => send_email($task['to'], $task['subject']),
        'images' => print "Resized {$task['file']}\n",
        'reports' => print "Built the {$task['report']} report\n",
    };
}

function send_email(string $to, string $subject): void
{
    if (str_ends_with($to, '.invalid')) {
        throw new RuntimeException("no mail server answers for $to");
    }
    echo "Sent \"$subject\" to $to\n";
}
