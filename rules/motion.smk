rule train_motion:
    input:
        jobs.inputs("train_motion"),
    output:
        directory(jobs.folder("train_motion")),
    log:
        jobs.log("train_motion"),
    conda:
        "../envs/physlens.yaml"
    threads: 8
    resources:
        **jobs.needs("train_motion"),
    shell:
        "job train_motion > {log:q} 2>&1"


rule audit_motion:
    input:
        jobs.inputs("audit_motion"),
    output:
        directory(jobs.folder("audit_motion")),
    log:
        jobs.log("audit_motion"),
    conda:
        "../envs/physlens.yaml"
    resources:
        **jobs.needs("audit_motion"),
    shell:
        "job audit_motion > {log:q} 2>&1"
