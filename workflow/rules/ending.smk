# What a run writes and says at its end.


def views_in_the_dag(kind):
    """Return each job of this rule, and whether Snakemake never got to run it."""
    dag, failed = workflow.dag, workflow.scheduler.failed
    jobs = sorted(
        (job for job in dag.jobs if job.rule.name == kind.RULE and job not in failed),
        key=lambda job: job.wildcards.key,
    )
    return [
        (planned(kind, job.wildcards.key), dag.needrun(job) and not dag.finished(job))
        for job in jobs
    ]


def close_the_run():
    """Write the pages and tables that failed jobs held up, and repeat each table's cautions."""
    from encoderlab.pipeline.session import closing, gaps

    scheduler = workflow.scheduler
    # Snakemake calls onerror after Ctrl-C and SIGTERM too. A stopped job is no gap.
    if ON_NODE or scheduler.running or getattr(scheduler, "_user_kill", None):
        return
    logs = {
        Path(path): Path(job.log[0])
        for failed in scheduler.failed
        for job in (failed.jobs if failed.is_group() else [failed])
        for path in job.output
    }
    for page, held_up in views_in_the_dag(AuditPage):
        if held_up:
            closing.finish_page(page, planned(Audit, page.name))
    failures = gaps.Failures(logs, planner.gates)
    for table, held_up in views_in_the_dag(Tabulate):
        if held_up:
            closing.finish_table(table, failures)
        else:
            closing.tell_findings(table)


onsuccess:
    close_the_run()


onerror:
    close_the_run()
