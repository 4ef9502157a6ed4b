<?php

declare(strict_types=1);

namespace Beanrow\Laravel;

/** A job as beanrow hands it over. */
final class Frame
{
    public string $id;
    public string $body;
    public int $attempt;
    public string $tube;

    /** @var ?array{reason: string, stderr: string, timedOut: bool} how the worker died that ran this attempt */
    public ?array $death;
}

/** The descriptors to beanrow. supervisor/laravel.go describes what passes through them. */
final class Link
{
    /** Whether beanrow has said that no more jobs will come. */
    public bool $closed = false;

    /** @var resource */
    private $calls;

    /** @var resource */
    private $frames;

    /** @var resource */
    private $notices;

    public function __construct()
    {
        $this->calls = @fopen('php://fd/3', 'wb');
        $this->frames = @fopen('php://fd/4', 'rb');
        $this->notices = @fopen('php://fd/5', 'wb');
        if (!$this->calls || !$this->frames || !$this->notices) {
            error_log('a program in front of php has closed the descriptors to beanrow; in place of sudo, set "user"');
            exit(1);
        }
    }

    /** Wakes beanrow with a line that needs an answer. */
    public function call(string $line): void
    {
        fwrite($this->calls, self::oneLine($line));
    }

    /** Leaves word of the job for beanrow, which gets it even if this process is killed. */
    public function say(string $line): void
    {
        fwrite($this->notices, self::oneLine($line));
    }

    private static function oneLine(string $text): string
    {
        return strtr(substr($text, 0, 2000), "\r\n", '  ') . "\n";
    }

    /** @param array<string, mixed> $notice */
    public function announce(array $notice): void
    {
        fwrite($this->notices, json_encode($notice, JSON_INVALID_UTF8_SUBSTITUTE) . "\n");
    }

    /** Waits for a job. It gives up after a second, at a signal, and at the end of the input. */
    public function receive(): ?Frame
    {
        [$readable, $none] = [[$this->frames], null];
        if (!@stream_select($readable, $none, $none, 1)) {
            return null;
        }
        $fields = explode(' ', rtrim((string) fgets($this->frames), "\n"), 6);
        $rest = count($fields) < 5 ? '' : stream_get_contents($this->frames, (int) $fields[2] + 1);
        if ($rest === '' || strlen($rest) <= (int) $fields[2]) {
            $this->closed = true;
            return null;
        }
        $frame = new Frame();
        $frame->id = $fields[1];
        $frame->body = substr($rest, 0, -1);
        $frame->attempt = (int) $fields[3];
        $frame->tube = rawurldecode($fields[4]);
        $frame->death = isset($fields[5]) ? json_decode($fields[5], true) : null;
        return $frame;
    }
}
