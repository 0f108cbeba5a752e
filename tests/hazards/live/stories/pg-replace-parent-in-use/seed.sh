psql -d ci -c "create table app.t (v citext)"
