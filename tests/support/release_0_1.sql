SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.filter_value(encoded text) RETURNS text
    LANGUAGE sql STABLE
    RETURN (SELECT NULLIF(convert_from(string_agg(COALESCE(decode(parts.part[1], 'hex'::text), convert_to(parts.part[2], 'UTF8'::name)), '\x'::bytea ORDER BY parts.place), 'UTF8'::name), '$__all'::text) AS "nullif" FROM regexp_matches(filter_value.encoded, '%(..)|([^%]+)'::text, 'g'::text) WITH ORDINALITY parts(part, place));
CREATE FUNCTION public.latest_reviews(since timestamp with time zone, until timestamp with time zone, of_source text, of_product text, about text, feeling text, search text, disagreeing boolean DEFAULT false) RETURNS TABLE(created_at timestamp with time zone, source text, id text, product text, rating double precision, sentiment text, topics text, title text, text text)
    LANGUAGE plpgsql STABLE
    SET search_path TO 'public', 'pg_temp'
    SET plan_cache_mode TO 'force_custom_plan'
    SET jit TO 'off'
    SET work_mem TO '32MB'
    AS $_$
DECLARE
    words tsquery := plainto_tsquery('english', nullif(trim(search), ''));
    stretch interval := '30 minutes';
    earliest timestamptz;
    wanted integer := 100;
    given integer;
BEGIN
    WHILE wanted > 0 AND until > since LOOP
        earliest := greatest(since, until - stretch);
        RETURN QUERY
        SELECT r.created_at, r.source COLLATE "default", r.id COLLATE "default", r.product,
               r.rating, coalesce(r.feels, r.status),
               array_to_string(ARRAY(SELECT jsonb_array_elements_text(
                   summary_topics(r.corrected_topics, r.topics))), ', '),
               r.title, r.text
        FROM (
            SELECT * FROM (
                SELECT s.*, coalesce(s.corrected_sentiment, s.sentiment) AS feels
                FROM stored_reviews s
                WHERE s.created_at >= earliest AND s.created_at < until
                  AND (of_source IS NULL OR s.source = of_source)
                  AND (of_product IS NULL OR s.product = of_product)
                  AND (about IS NULL OR summary_topics(s.corrected_topics, s.topics) ? about)
                  AND (words IS NULL OR summary_words(s.title, s.text) @@ words)
                  AND (NOT disagreeing OR summary_disagrees(
                      s.rating, coalesce(s.corrected_sentiment, s.sentiment)))
                  AND (feeling IS NULL OR feeling = coalesce(
                      s.corrected_sentiment,
                      jsonb_path_query_first(
                          coalesce(s.corrected_topics, s.topics),
                          '$[*] ? (@.topic == $about)', jsonb_build_object('about', about)
                      ) ->> 'sentiment',
                      s.sentiment))
                -- Keeps the planner from walking back through time, testing every text.
                OFFSET 0
            ) matching ORDER BY matching.created_at DESC, matching.source DESC, matching.id DESC
            LIMIT wanted
        ) r ORDER BY r.created_at DESC, r.source DESC, r.id DESC;
        GET DIAGNOSTICS given = ROW_COUNT;
        wanted := wanted - given;
        until := earliest;
        stretch := stretch * 6;
    END LOOP;
END $_$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.summary_counts (
    span interval NOT NULL,
    starts timestamp with time zone NOT NULL,
    source text NOT NULL,
    product text,
    topic text NOT NULL,
    reviews bigint NOT NULL,
    negative bigint NOT NULL,
    neutral bigint NOT NULL,
    positive bigint NOT NULL,
    unlabelled bigint NOT NULL,
    rated bigint NOT NULL,
    stars double precision NOT NULL
);
CREATE FUNCTION public.review_counts(since timestamp with time zone, until timestamp with time zone, of_source text, of_product text, about text, by_product boolean DEFAULT false, step interval DEFAULT '24:00:00'::interval) RETURNS SETOF public.summary_counts
    LANGUAGE plpgsql STABLE
    SET search_path TO 'public', 'pg_temp'
    SET plan_cache_mode TO 'force_custom_plan'
    SET jit TO 'off'
    SET work_mem TO '32MB'
    AS $$
DECLARE
    period interval := CASE WHEN by_product OR of_product IS NOT NULL
                            THEN interval '24 hours' ELSE interval '1 hour' END;
    first timestamptz := date_bin(period, since + period - interval '1 microsecond', 'epoch');
    last timestamptz := date_bin(period, until, 'epoch');
    summarised tstzmultirange := '{}';
    gap tstzrange;
BEGIN
    IF period <= step AND first < last THEN
        SELECT tstzmultirange(tstzrange(first, last))
               - coalesce(range_agg(tstzrange(starts, starts + period)), '{}')
        INTO summarised
        FROM (
            SELECT starts FROM summary_stale WHERE span = period
            UNION
            SELECT date_bin(period, unnest(hours), 'epoch') FROM summary_changes
        ) stale;
        RETURN QUERY
        SELECT * FROM summary_counts
        WHERE span = period AND starts >= first AND starts < last AND starts <@ summarised
          AND (of_source IS NULL OR source = of_source)
          AND (of_product IS NULL OR product = of_product)
          AND (about IS NULL OR topic = about);
    END IF;
    FOR gap IN SELECT unnest(tstzmultirange(tstzrange(since, until)) - summarised) LOOP
        RETURN QUERY SELECT * FROM summary_count(gap, step, by_product, of_source, of_product, about);
    END LOOP;
END $$;
CREATE FUNCTION public.summary_count(during tstzrange, step interval, by_product boolean, of_source text, of_product text, about text) RETURNS SETOF public.summary_counts
    LANGUAGE plpgsql STABLE
    SET search_path TO 'public', 'pg_temp'
    SET plan_cache_mode TO 'force_custom_plan'
    SET jit TO 'off'
    SET work_mem TO '32MB'
    SET enable_sort TO 'off'
    AS $$  -- the planner expects few topics' rows, and would sort to group them
BEGIN
    RETURN QUERY
    WITH chosen AS NOT MATERIALIZED (
        SELECT * FROM stored_reviews
        WHERE created_at >= lower(during) AND created_at < upper(during)
          AND (of_source IS NULL OR source = of_source)
          AND (of_product IS NULL OR product = of_product)
    ), opinions AS (
        SELECT created_at, source, product, rating, '' AS topic,
               coalesce(corrected_sentiment, sentiment) AS sentiment
        FROM chosen WHERE about IS NULL OR about = ''
        UNION ALL
        SELECT created_at, source, product, rating, mention ->> 'topic',
               coalesce(corrected_sentiment, mention ->> 'sentiment', sentiment)
        FROM (
            SELECT created_at, source, product, rating, corrected_sentiment, sentiment,
                   jsonb_array_elements(coalesce(corrected_topics, topics)) AS mention
            FROM chosen
            WHERE about IS NULL OR about <> '' AND coalesce(corrected_topics, topics)
                @> jsonb_build_array(jsonb_build_object('topic', about))
        ) mentions
        WHERE about IS NULL OR mention ->> 'topic' = about
    )
    SELECT step, date_bin(step, created_at, 'epoch'), source COLLATE "default",
           CASE WHEN by_product THEN product END, topic, count(*),
           count(*) FILTER (WHERE sentiment = 'negative'),
           count(*) FILTER (WHERE sentiment = 'neutral'),
           count(*) FILTER (WHERE sentiment = 'positive'),
           count(*) - count(sentiment), count(rating), coalesce(sum(rating), 0)
    FROM opinions GROUP BY 2, 3, 4, 5;
END $$;
CREATE FUNCTION public.summary_disagrees(rating double precision, sentiment text) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN ((((rating >= (4)::double precision) AND (rating <= (5)::double precision)) AND (sentiment = 'negative'::text)) OR (((rating >= (1)::double precision) AND (rating <= (2)::double precision)) AND (sentiment = 'positive'::text)));
CREATE FUNCTION public.summary_note_changes() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        DELETE FROM summary_counts;
    ELSE
        INSERT INTO summary_changes
        SELECT array_agg(hour) FROM (
            SELECT DISTINCT date_bin('1 hour', created_at, 'epoch') AS hour
            FROM changed WHERE created_at IS NOT NULL
        ) hours HAVING count(*) > 0;
    END IF;
    RETURN NULL;
END $$;
CREATE FUNCTION public.summary_topics(corrected jsonb, found jsonb) RETURNS jsonb
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN jsonb_path_query_array(COALESCE(corrected, found), '$[*]."topic"'::jsonpath);
CREATE FUNCTION public.summary_words(title text, body text) RETURNS tsvector
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN to_tsvector('english'::regconfig, "left"((COALESCE((title || ' '::text), ''::text) || body), 20000));
CREATE TABLE public.dead_letters (
    kafka_topic text NOT NULL COLLATE pg_catalog."C",
    kafka_partition integer NOT NULL,
    kafka_offset bigint NOT NULL,
    timestamp_ms bigint NOT NULL,
    stored_at timestamp with time zone NOT NULL,
    source text NOT NULL,
    reason text NOT NULL,
    key bytea,
    value bytea
);
CREATE TABLE public.stored_reviews (
    version_time bigint NOT NULL,
    arrival bigint NOT NULL,
    kafka_offset bigint NOT NULL,
    stored_at timestamp with time zone NOT NULL,
    created_at timestamp with time zone,
    corrected_at timestamp with time zone,
    rating double precision,
    sentiment_confidence double precision,
    kafka_partition integer NOT NULL,
    revision integer DEFAULT 0 NOT NULL,
    deleted boolean NOT NULL,
    truncated boolean,
    source text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    kafka_topic text NOT NULL COLLATE pg_catalog."C",
    product text,
    status text,
    sentiment text,
    topic text,
    model_version text,
    corrected_sentiment text,
    topics jsonb,
    corrected_topics jsonb,
    title text,
    text text,
    attributes jsonb
);
CREATE VIEW public.review_topics AS
 SELECT r.source,
    r.id,
    (t.value ->> 'topic'::text) AS topic,
    ((t.value ->> 'score'::text))::double precision AS score,
    COALESCE(r.corrected_sentiment, (t.value ->> 'sentiment'::text), r.sentiment) AS sentiment,
    r.product,
    r.created_at
   FROM public.stored_reviews r,
    LATERAL jsonb_array_elements(COALESCE(r.corrected_topics, r.topics)) t(value);
CREATE VIEW public.reviews AS
 SELECT stored_reviews.source,
    stored_reviews.id,
    stored_reviews.title,
    stored_reviews.text,
    stored_reviews.product,
    stored_reviews.rating,
    stored_reviews.created_at,
    stored_reviews.stored_at,
    stored_reviews.attributes,
        CASE
            WHEN (stored_reviews.corrected_sentiment IS NULL) THEN stored_reviews.status
            ELSE 'ok'::text
        END AS status,
    COALESCE(stored_reviews.corrected_sentiment, stored_reviews.sentiment) AS sentiment,
        CASE
            WHEN (stored_reviews.corrected_sentiment IS NULL) THEN stored_reviews.sentiment_confidence
            ELSE (1.0)::double precision
        END AS sentiment_confidence,
        CASE
            WHEN (stored_reviews.corrected_topics IS NULL) THEN stored_reviews.topic
            ELSE ((stored_reviews.corrected_topics -> 0) ->> 'topic'::text)
        END AS topic,
    jsonb_path_query_array(COALESCE(stored_reviews.corrected_topics, stored_reviews.topics, '[]'::jsonb), '$[*]."topic"'::jsonpath) AS topics,
    stored_reviews.truncated,
    stored_reviews.model_version,
    stored_reviews.corrected_at,
    stored_reviews.status AS model_status,
    stored_reviews.sentiment AS model_sentiment,
    stored_reviews.sentiment_confidence AS model_sentiment_confidence,
    stored_reviews.topic AS model_topic,
    jsonb_path_query_array(COALESCE(stored_reviews.topics, '[]'::jsonb), '$[*]."topic"'::jsonpath) AS model_topics
   FROM public.stored_reviews
  WHERE (NOT stored_reviews.deleted);
CREATE TABLE public.reviewstream_alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.summary_changes (
    hours timestamp with time zone[] NOT NULL
);
CREATE TABLE public.summary_stale (
    span interval NOT NULL,
    starts timestamp with time zone NOT NULL
);
-- rows
ALTER TABLE ONLY public.dead_letters
    ADD CONSTRAINT dead_letters_pkey PRIMARY KEY (kafka_topic, kafka_partition, kafka_offset, timestamp_ms);
ALTER TABLE ONLY public.reviewstream_alembic_version
    ADD CONSTRAINT reviewstream_alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.stored_reviews
    ADD CONSTRAINT stored_reviews_pkey PRIMARY KEY (source, id);
ALTER TABLE ONLY public.summary_stale
    ADD CONSTRAINT summary_stale_pkey PRIMARY KEY (span, starts);
CREATE INDEX summary_by_disagreement ON public.stored_reviews USING btree (created_at) WHERE public.summary_disagrees(rating, COALESCE(corrected_sentiment, sentiment));
CREATE INDEX summary_by_product ON public.stored_reviews USING btree (product, created_at) WHERE (product IS NOT NULL);
CREATE INDEX summary_by_time ON public.stored_reviews USING btree (created_at);
CREATE INDEX summary_by_topic ON public.stored_reviews USING gin (public.summary_topics(corrected_topics, topics));
CREATE INDEX summary_by_words ON public.stored_reviews USING gin (public.summary_words(title, text)) WITH (gin_pending_list_limit='32768');
CREATE INDEX summary_counts_by_product ON public.summary_counts USING btree (product, starts);
CREATE INDEX summary_counts_by_time ON public.summary_counts USING btree (span, starts);
CREATE INDEX summary_counts_by_topic ON public.summary_counts USING btree (topic, span, starts);
CREATE TRIGGER summary_deleted AFTER DELETE ON public.stored_reviews REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION public.summary_note_changes();
CREATE TRIGGER summary_inserted AFTER INSERT ON public.stored_reviews REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION public.summary_note_changes();
CREATE TRIGGER summary_truncated AFTER TRUNCATE ON public.stored_reviews FOR EACH STATEMENT EXECUTE FUNCTION public.summary_note_changes();
CREATE TRIGGER summary_updated_from AFTER UPDATE ON public.stored_reviews REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION public.summary_note_changes();
CREATE TRIGGER summary_updated_to AFTER UPDATE ON public.stored_reviews REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION public.summary_note_changes();
