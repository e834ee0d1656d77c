-- A point records the timer and the pace that it was measured with, and ceilings record whether they
-- are trusted. Earlier rows have neither: their timer read long, and nothing checked for a busy device.

ALTER TABLE points ADD COLUMN method TEXT;
ALTER TABLE points ADD COLUMN pace TEXT;
ALTER TABLE points ADD COLUMN host_call_ns REAL; -- only of a launcher with the warning host_work
ALTER TABLE ceilings ADD COLUMN trusted INTEGER NOT NULL DEFAULT FALSE;

DROP TRIGGER result_adds_point;

-- A gate's baseline is left out: the run's tags are not those of its code.
CREATE TRIGGER result_adds_point AFTER INSERT ON results
WHEN NEW.status = 'ok' AND NEW.estimate_ns > 0
    AND (SELECT kind FROM runs WHERE id = NEW.run_id) IN ('benchmark', 'gate')
    AND json_extract(NEW.result, '$.gate.side') IS NOT 'baseline'
BEGIN
    INSERT INTO series (newest, problem, kernel, params, problem_id, device_name, power_mode, clock,
                        cache, source)
    SELECT NEW.id, substr(NEW.kernel, 1, instr(NEW.kernel, '/') - 1), NEW.kernel, NEW.params,
        ifnull(NEW.problem_id, ''), ifnull(NEW.device_name, ''),
        ifnull(json_extract(run, '$.environment.power_mode'), ''), NEW.clock, NEW.cache,
        ifnull(json_extract(NEW.result, '$.imported.source'), '')
    FROM runs WHERE id = NEW.run_id
    ON CONFLICT DO UPDATE SET newest = NEW.id;

    INSERT INTO points
    SELECT NEW.id, (SELECT id FROM series WHERE newest = NEW.id), NEW.run_id, kind, created_ms,
        NEW.estimate_ns,
        json_extract(NEW.result, '$.timings.' || NEW.clock || '.ci_low_ns'),
        json_extract(NEW.result, '$.timings.' || NEW.clock || '.ci_high_ns'),
        json_extract(run, '$.tags.commit'), json_extract(run, '$.tags.branch'), NEW.plugin,
        json_extract(run, '$.environment.host'),
        (SELECT json_extract(value, '$.versions.driver')
         FROM json_each(run, '$.environment.devices')
         WHERE json_extract(value, '$.id') = json_extract(NEW.result, '$.device')),
        json_extract(NEW.result, '$.timings.' || NEW.clock || '.method'),
        json_extract(NEW.result, '$.pace'),
        (SELECT json_extract(NEW.result, '$.host_call_ns') FROM json_each(NEW.result, '$.warnings')
         WHERE json_extract(value, '$.code') = 'host_work'
             AND json_extract(NEW.result, '$.pace') IS NOT NULL)
    FROM runs WHERE runs.id = NEW.run_id;
END;
