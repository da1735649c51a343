// Hadoop's own code, as the judge of rowfs's SequenceFiles. For each file that it is given, it prints the classes and
// the records, and copies the records to FILE.block, and the first 50 to FILE.record, compressed in that way.
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.SequenceFile.CompressionType;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.DefaultCodec;
import org.apache.hadoop.util.ReflectionUtils;

public class SequenceFiles {
    public static void main(String[] files) throws Exception {
        Configuration conf = new Configuration();
        StringBuilder out = new StringBuilder();
        for (String file : files) {
            try (var reader = new SequenceFile.Reader(conf, SequenceFile.Reader.file(new Path(file)));
                    var records = copy(conf, reader, file + ".record", CompressionType.RECORD);
                    var blocks = copy(conf, reader, file + ".block", CompressionType.BLOCK)) {
                Writable key = (Writable) ReflectionUtils.newInstance(reader.getKeyClass(), conf);
                Writable value = (Writable) ReflectionUtils.newInstance(reader.getValueClass(), conf);
                out.append(key.getClass().getSimpleName() + " " + value.getClass().getSimpleName() + "\n");
                for (int count = 0; reader.next(key, value); count++) {
                    out.append(key + " " + value + "\n");
                    blocks.append(key, value);
                    if (count < 50) {
                        records.append(key, value);
                    }
                }
            }
        }
        System.out.print(out);
    }

    static SequenceFile.Writer copy(Configuration conf, SequenceFile.Reader from, String file, CompressionType type)
            throws Exception {
        CompressionCodec codec = from.getCompressionCodec();
        return SequenceFile.createWriter(conf, SequenceFile.Writer.file(new Path(file)),
                SequenceFile.Writer.keyClass(from.getKeyClass()), SequenceFile.Writer.valueClass(from.getValueClass()),
                SequenceFile.Writer.compression(type,
                        codec != null ? codec : ReflectionUtils.newInstance(DefaultCodec.class, conf)));
    }
}
